// cudagate check, on a cluster
#include "cli/commands/flag_values.h"
#include "cli/connect/session.h"
#include "cli/images/load.h"
#include "cli/input/manifests.h"
#include "cli/report/output.h"
#include "cli/report/report.h"

namespace cudagate::cli {
namespace {

compat::Outcome Publish(const std::vector<SubjectReport>& all, const std::string& output) {
  if (output == "json") {
    PrintJson(ReportAsJson(all));
  } else {
    PrintReport(all);
  }
  return WorstOutcome(all);
}

// A bare image says nothing of placement, so it may use every GPU node.
Json PodAround(const std::string& image, const compat::Container& spec, string_view gpu_resource) {
  Json container = {{"name", "main"}, {"image", image}, {"command", spec.command}};
  container["resources"]["limits"][std::string(gpu_resource)] = "1";
  for (const compat::Variable& variable : spec.env)
    container["env"].push_back({{"name", variable.name}, {"value", variable.value.value_or("")}});
  const Json every_taint = {{"operator", "Exists"}};
  return {{"spec", {{"containers", Json::array({container})}, {"tolerations", Json::array({every_taint})}}}};
}

}  // namespace

Result CheckImageOnCluster(const ClusterFlags& cluster, const ImageFlags& image, const CheckFlags& flags) {
  RETURN_IF_ERROR(CheckUsage(image));
  ASSIGN_OR_RETURN(const compat::Container spec, ContainerOfFlags(flags));
  ASSIGN_OR_RETURN(const auto session, Session::Open(cluster, Session::Needs::kNodes));
  const Json pod = PodAround(image.image, spec, session->inventory.settings().gpu_resources.front());
  const Subject subject{.name = image.image, .pod = session->parser.Parse(pod, session->name_space)};
  std::vector<SubjectReport> all;
  if (subject.IsJudged())
    all.push_back({subject, ReportOn(subject.pod, {session->images.ReadAnywhere(image.image)}, session->inventory)});
  return Publish(all, image.output);
}

Result CheckFiles(const ClusterFlags& cluster, const FileFlags& files, const std::string& output) {
  ASSIGN_OR_RETURN(const std::vector<Manifest> manifests, ReadManifests(files.paths, files.recursive));
  ASSIGN_OR_RETURN(const auto session, Session::Open(cluster, Session::Needs::kNodes));
  for (const Manifest& manifest : manifests) session->parser.LearnClaim(manifest.object, session->name_space);
  std::vector<SubjectReport> all;
  for (const auto& [object, place] : manifests) {
    const auto subjects = TemplatesIn(object, session->name_space, session->parser);
    RETURN_IF_ERROR(Within(place, subjects.status()));
    for (const Subject& subject : *subjects) all.push_back({subject});
  }
  // Only now, so that a slip in the last file does not wait for a scan.
  for (auto& [subject, report] : all)
    report = ReportOn(subject.pod, session->images.ImagesOf(subject), session->inventory);
  return Publish(all, output);
}

}  // namespace cudagate::cli

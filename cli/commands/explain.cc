// cudagate explain
#include "cli/connect/session.h"
#include "cli/input/resource_types.h"
#include "cli/report/object_state.h"
#include "cli/report/output.h"
#include "cli/report/report.h"

namespace cudagate::cli {
namespace {

absl::StatusOr<Json> GetTarget(const Session& session, const Strings& target) {
  const Strings parts = absl::StrSplit(absl::StrJoin(target, "/"), '/');
  if (parts.size() > 2 || Contains(parts, ""))
    return absl::InvalidArgumentError("give POD or TYPE/NAME, such as deployment/serve");
  const absl::StatusOr<Json> object =
      parts.size() == 1 ? session.client->Get(kube::PathOf("v1", "pods", session.name_space, parts.front()))
                        : GetObject(*session.client, parts.front(), session.name_space, parts.back());
  return absl::IsNotFound(object.status()) ? Within("in namespace " + session.name_space, object.status()) : object;
}

// A bound pod has its own node's verdict, whatever admission would do. If that is bad, `state` gains the way out.
SubjectReport ReportOnLivePod(const Json& object, Session& session, Strings& state) {
  Subject subject = SubjectOfLivePod(object, session.parser);
  // What it was steered away from is part of the answer.
  if (!subject.pod.IsHeld()) subject.pod.placement = session.inventory.Unsteered(subject.pod.placement);
  const ReadImages images = session.images.ImagesOf(subject);
  PodReport report = ReportOn(subject.pod, images, session.inventory);
  if (subject.pod.node_name.empty() || report.WorstFit() != compat::Outcome::kFails) return {subject, report};
  report.outcome = compat::Outcome::kFails;
  policy::Pod unbound = subject.pod;
  unbound.node_name.clear();
  const PodReport anew = ReportOn(unbound, images, session.inventory);
  report.decision = anew.decision;
  report.explanation = anew.explanation;
  for (const auto& [name, fit] : anew.classes) {
    if (fit.outcome <= compat::Outcome::kWarns && fit.nodes > 0)
      state.push_back(absl::StrCat("It could run on class ", name, ", which has ", Counted(fit.nodes, "node")));
  }
  return {subject, report};
}

// Events and conditions repeat the denial, which the report gives in full.
void ShortenRepeats(const std::vector<SubjectReport>& all, Strings& state) {
  for (const auto& [subject, report] : all) {
    for (const std::string* cause : {&report.explanation.denial, &report.explanation.steering_cause}) {
      for (std::string& line : state) {
        if (const size_t at = line.find(*cause); !cause->empty() && at != std::string::npos)
          line.replace(at, cause->size(), "see below");
      }
    }
  }
}

}  // namespace

Result Explain(const ClusterFlags& cluster, const Strings& target, const std::string& output) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(cluster, Session::Needs::kCluster));
  ASSIGN_OR_RETURN(const Json object, GetTarget(*session, target));
  const bool is_pod = StringAt(object, "kind") == "Pod";
  Strings state = is_pod ? StateOfPod(object) : StateOfWorkload(object);
  AddNotableEvents(*session->client, object, state);
  std::vector<SubjectReport> all;
  if (is_pod) {
    if (SubjectReport pod = ReportOnLivePod(object, *session, state); pod.subject.IsJudged())
      all.push_back(std::move(pod));
  } else {
    ASSIGN_OR_RETURN(const auto subjects, TemplatesIn(object, session->name_space, session->parser));
    for (const Subject& subject : subjects)
      all.push_back({subject, ReportOn(subject.pod, session->images.ImagesOf(subject), session->inventory)});
  }
  if (output == "json") {
    Json report = ReportAsJson(all);
    report["state"] = state;
    PrintJson(report);
  } else {
    ShortenRepeats(all, state);
    for (const std::string& line : state) PrintLine(line);
    if (!state.empty()) PrintLine();
    PrintReport(all);
  }
  return WorstOutcome(all);
}

}  // namespace cudagate::cli

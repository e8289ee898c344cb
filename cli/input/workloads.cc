#include "cli/input/workloads.h"

#include <set>

#include "cli/report/output.h"

namespace cudagate::cli {
namespace {

// Equal for pods that get equal verdicts. Variables such as RANK differ between them, and do not count.
std::string LikenessOf(const Subject& subject) {
  const policy::Pod& pod = subject.pod;
  Json facts = Json::array({pod.owner ? pod.owner->uid : pod.ref.uid, subject.running_images});
  facts.push_back(pod.placement.node_selector);
  for (const policy::GpuContainer& container : pod.containers) facts.push_back(container.image + container.fingerprint);
  return Dump(facts);
}

// Equal for a template and the pods that were made from it.
std::string OriginKey(const Subject& subject) {
  std::string key = subject.TitleWithNamespace();
  for (const policy::GpuContainer& container : subject.pod.containers) absl::StrAppend(&key, " ", container.image);
  return key;
}

absl::StatusOr<std::vector<Subject>> ListPods(const kube::Client& client, const std::string& name_space,
                                              PodParser& parser) {
  std::map<std::string, Subject> alike;
  const auto add = [&](const Json& object) {
    const Subject subject = SubjectOfLivePod(object, parser);
    if (!subject.IsJudged()) return;
    const auto [entry, added] = alike.try_emplace(LikenessOf(subject), subject);
    if (added) return;
    ++entry->second.pods_by_node[subject.pod.node_name];
    // Each pod of a DaemonSet has a term for its own node.
    std::vector<kube::Term>& terms = entry->second.pod.placement.terms;
    if (subject.pod.tied_to_its_node) std::ranges::copy(subject.pod.placement.terms, std::back_inserter(terms));
  };
  const std::string unfinished = UrlEscape("status.phase!=Succeeded,status.phase!=Failed");
  RETURN_IF_ERROR(client.List(kube::PathOf("v1", "pods", name_space) + "?fieldSelector=" + unfinished, add).status());
  std::vector<Subject> subjects;
  for (auto& [likeness, subject] : alike) {
    if (subject.pod.owner) {
      const kube::ObjectRef top = kube::TopOwner(client, *subject.pod.owner);
      subject.kind = top.kind;
      subject.name = top.name;
    }
    // They stand for the pods that will replace them, which start out unbound.
    subject.pod.node_name.clear();
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

bool HasEnded(const Json& workload) {
  return std::ranges::any_of(ArrayAt(workload, "status", "conditions"), [](const Json& condition) {
    return IsOneOf(StringAt(condition, "type"), {"Complete", "Failed"}) && StringAt(condition, "status") == "True";
  });
}

}  // namespace

absl::StatusOr<std::vector<Subject>> ListWorkloads(const kube::Client& client, const std::string& name_space,
                                                   PodParser& parser) {
  ASSIGN_OR_RETURN(std::vector<Subject> subjects, ListPods(client, name_space, parser));
  std::set<std::string> with_pods;
  for (const Subject& subject : subjects) with_pods.insert(OriginKey(subject));
  for (const auto& [api, kind] : {std::pair{"apps/v1", "Deployment"},
                                  {"apps/v1", "StatefulSet"},
                                  {"apps/v1", "DaemonSet"},
                                  {"batch/v1", "CronJob"},
                                  {"batch/v1", "Job"}}) {
    const auto add = [&, kind = kind](Json workload) {
      const std::optional<kube::ObjectRef> owner = kube::ControllerOf(workload, "");
      if (HasEnded(workload) || (owner && owner->kind == "CronJob")) return;
      workload["kind"] = kind;
      for (Subject& subject : TemplatesIn(workload, name_space, parser).value_or(std::vector<Subject>())) {
        if (!with_pods.contains(OriginKey(subject))) subjects.push_back(std::move(subject));
      }
    };
    const std::string resource = absl::AsciiStrToLower(kind) + "s";
    absl::Status listed = client.List(kube::PathOf(api, resource, name_space), add).status();
    if (!listed.ok() && !absl::IsPermissionDenied(listed)) return listed;
    if (!listed.ok()) Complain(Within("leaving out the " + resource + " that have no pods", listed));
  }
  std::ranges::stable_sort(subjects, {}, OriginKey);
  return subjects;
}

std::string Summary(const std::string& name_space, const std::map<std::string, int>& tally) {
  size_t total = 0;
  for (const auto& [word, count] : tally) total += count;
  return absl::StrCat(Counted(total, "GPU workload"), name_space.empty() ? " in all namespaces" : " in namespace ",
                      name_space, tally.empty() ? "" : ": ", absl::StrJoin(tally, ", ", absl::PairFormatter(" ")));
}

}  // namespace cudagate::cli

#include "cluster/pod_reader.h"

#include "cluster/metrics.h"
#include "policy/pod/misplaced.h"

namespace cudagate::cluster {

PodReader::PodReader(const kube::Client& client, const policy::Settings& settings, const Modes& modes,
                     const FleetWatch& nodes, const RuleWatch& rules)
    : client_(client),
      settings_(settings),
      modes_(modes),
      nodes_(nodes),
      rules_(rules),
      claims_(client, [](const std::string& path, const absl::Status& error) {
        NoteError("read a resource claim", error, path);
      }) {}

policy::Pod PodReader::ReadPod(const Json& object, const std::string& name_space, absl::Time deadline,
                               Claiming claiming) {
  const bool has_classes = nodes_.device_api().IsSettled();
  const auto find = [&](const std::string& kind, const std::string& name) {
    return claims_.Find({nodes_.device_api().Version(), kind, name_space, name}, claiming == Claiming::kToFollow,
                        deadline);
  };
  policy::Pod pod = policy::Pod::Parse(object, name_space, settings_,
                                       {find, &nodes_.device_classes(), claiming == Claiming::kToBind});
  policy::ApplyRules(rules_.Current(), pod);
  if (pod.IsHeld() && (!has_classes || !ArrayAt(object, "spec", "resourceClaims").empty()))
    pod.source = std::make_shared<const Json>(object);
  if (const std::optional<std::string> warning = modes_.WarningFor(name_space); warning && !pod.containers.empty())
    pod.annotation_warnings.push_back(*warning);
  return pod;
}

policy::Pod PodReader::ReadWorkload(const Json& object, const std::string& name_space, absl::Time deadline) {
  policy::Pod pod = ReadWorkloadAsWritten(object, name_space, deadline);
  policy::TolerateAsAdmissionMay(policy::TemplateOf(object), pod);
  return pod;
}

policy::Pod PodReader::ReadWorkloadAsWritten(const Json& object, const std::string& name_space, absl::Time deadline) {
  const Json& pod_template = policy::TemplateOf(object);
  policy::Pod pod = ReadPod(pod_template, name_space, deadline);
  pod.ref = {StringAt(object, "apiVersion"), StringAt(object, "kind"), name_space, StringAt(object, "metadata", "name"),
             StringAt(object, "metadata", "uid")};
  pod.tied_to_its_node = pod.ref.kind == "DaemonSet";
  std::erase(pod.gates, policy::kGateName);  // Only a pod can be held.
  if (pod.queue.empty()) pod.queue = policy::QueueNamedBy(object);
  policy::WarnOfMisplacedKeys(object, At(pod_template, "metadata", "annotations"), pod.annotation_warnings);
  if (pod.containers.empty() || !pod.pull_secrets.empty()) return pod;
  // Its pods will get those of their service account.
  const std::string& account = StringAt(pod_template, "spec", "serviceAccountName");
  const std::string path = kube::PathOf("v1", "serviceaccounts", name_space, account.empty() ? "default" : account);
  pod.pull_secrets = policy::PullSecretsOf(client_.Until(deadline).Get(path).value_or(Json()));
  return pod;
}

}  // namespace cudagate::cluster

#include "cluster/cluster.h"

#include "policy/fingerprint.h"
#include "cluster/metrics.h"

namespace cudagate::webhook {

Cluster::Cluster(kube::Client client, Settings settings)
    : client_(std::move(client)),
      settings_(std::move(settings)),
      fleet_(settings_),
      catalog_(client_, settings_),
      claims_(client_, settings_),
      autoscalers_(client_, settings_.fleet, fleet_),
      nodes_(client_, "/api/v1/nodes",
             {[this](const std::string& /*name*/, const Json& node) { fleet_.Update(node); },
              [this](const std::string& name) { fleet_.Remove(name, absl::Now()); }, NoteWatchError},
             Fleet::NodeFields()),
      namespaces_(client_, "/api/v1/namespaces?labelSelector=" + UrlEscape(compat::kModeKey),
                  {[this](const std::string& name, const Json& object) {
                     const std::string& label = StringAt(object, "metadata", "labels", compat::kModeKey);
                     const std::optional<compat::Mode> mode = compat::ParseMode(label);
                     if (!mode)
                       serve::LogWarning("cudagate.io/mode must be enforce, warn or off",
                                         {{"namespace", name}, {"value", label}});
                     SetNamespaceMode(name, mode);
                   },
                   [this](const std::string& name) { SetNamespaceMode(name, std::nullopt); }, NoteWatchError},
                  {"metadata.labels"}) {}

Pod Cluster::ParsePod(const Json& object, const std::string& name_space, absl::Time deadline) {
  return Pod::Parse(object, name_space, settings_, [&](const Json& claim, const std::string& request) {
    return claims_.BringsGpu(name_space, claim, request, deadline);
  });
}

Pod Cluster::ParseWorkload(const Json& object, const std::string& name_space, absl::Time deadline) {
  const Json& pod_template = TemplateOf(object);
  Pod pod = ParsePod(pod_template, name_space, deadline);
  pod.ref = {StringAt(object, "apiVersion"), StringAt(object, "kind"), name_space, StringAt(object, "metadata", "name"),
             StringAt(object, "metadata", "uid")};
  pod.tied_to_its_node = pod.ref.kind == "DaemonSet";
  std::erase(pod.gates, kGateName);  // Only a pod can be held.
  if (pod.containers.empty() || !pod.pull_secrets.empty()) return pod;
  // Its pods will get those of their service account.
  const std::string& account = StringAt(pod_template, "spec", "serviceAccountName");
  const std::string path = kube::PathOf("v1", "serviceaccounts", name_space, account.empty() ? "default" : account);
  pod.pull_secrets = PullSecretsOf(client_.Until(deadline).Get(path).value_or(Json()));
  return pod;
}

void Cluster::SetNamespaceMode(const std::string& name, std::optional<compat::Mode> mode) {
  const std::scoped_lock lock(mutex_);
  namespace_modes_.erase(name);
  if (mode) namespace_modes_.emplace(name, *mode);
}

compat::Mode Cluster::ModeOfNamespace(const std::string& name) const {
  if (settings_.IsExemptNamespace(name)) return compat::Mode::kOff;
  const std::scoped_lock lock(mutex_);
  const auto labelled = namespace_modes_.find(name);
  return labelled == namespace_modes_.end() ? settings_.mode : labelled->second;
}

compat::Mode Cluster::ModeOf(const Pod& pod) const {
  return std::max(ModeOfNamespace(pod.ref.name_space), pod.mode.value_or(compat::Mode::kEnforce));
}

ImageStates Cluster::ImagesOf(const Pod& pod, absl::Duration max_age, absl::Time deadline) {
  return catalog_.Lookup(pod, fleet_.Architectures(), max_age, deadline);
}

std::shared_ptr<const Decision> Cluster::DecideOn(const Pod& pod, const ImageStates& images) {
  const compat::Mode mode = ModeOf(pod);
  std::string key = absl::StrCat(fleet_.generation(), "/", static_cast<int>(mode), "/", FingerprintOf(pod));
  for (const ImageState& image : images) absl::StrAppend(&key, "/", image.identity);
  std::shared_ptr<const Decision> decision = decisions_.Find(key).value_or(nullptr);
  CountLookup("decision", decision != nullptr);
  if (decision) return decision;
  decision = std::make_shared<const Decision>(Decide(pod, mode, PodJudge(pod, images, judges_), fleet_, absl::Now()));
  decisions_.Put(key, decision);
  return decision;
}

void CountVerdict(const ImageStates& images, const Decision& decision) {
  if (images.empty()) return;
  const char* verdict = decision.warnings.empty() ? "runs" : "warns";
  const auto unread = [](const ImageState& image) { return image.IsOpen() || !image.resolved; };
  if (decision.too_intricate || std::ranges::any_of(images, unread)) verdict = "unknown";
  if (decision.too_intricate) CountFailOpen(FailOpen::kTooIntricate);
  OwnMetrics().Count(kVerdicts, {{"verdict", decision.Denies() ? "fails" : verdict}});
  for (const auto& [code, severity] : decision.findings)
    OwnMetrics().Count(kFindings, {{"code", code}, {"severity", severity}});
}

}  // namespace cudagate::webhook

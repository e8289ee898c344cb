#include "webhook/cluster.h"

#include "serve/log.h"

namespace cudagate::webhook {

Cluster::Cluster(kube::Client client, Settings settings)
    : client_(std::move(client)),
      settings_(std::move(settings)),
      fleet_(settings_),
      catalog_(client_, settings_),
      nodes_(client_, "/api/v1/nodes",
             {[this](const std::string& /*name*/, const Json& node) { fleet_.Update(node); },
              [this](const std::string& name) { fleet_.Remove(name, absl::Now()); }, LogWatchError}),
      namespaces_(client_, "/api/v1/namespaces?labelSelector=" + UrlEscape(compat::kModeKey),
                  {[this](const std::string& name, const Json& object) {
                     const std::string& label = StringAt(object, "metadata", "labels", compat::kModeKey);
                     const std::optional<compat::Mode> mode = compat::ParseMode(label);
                     if (!mode)
                       serve::LogWarning("cudagate.io/mode must be enforce, warn or off",
                                         {{"namespace", name}, {"value", label}});
                     SetNamespaceMode(name, mode);
                   },
                   [this](const std::string& name) { SetNamespaceMode(name, std::nullopt); }, LogWatchError}) {}

void Cluster::SetNamespaceMode(const std::string& name, std::optional<compat::Mode> mode) {
  const std::scoped_lock lock(mutex_);
  namespace_modes_.erase(name);
  if (mode) namespace_modes_.emplace(name, *mode);
}

compat::Mode Cluster::ModeOfNamespace(const std::string& name) const {
  if (name == settings_.lease.name_space || Contains(settings_.exempt_namespaces, name)) return compat::Mode::kOff;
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

Decision Cluster::DecideOn(const Pod& pod, const ImageStates& images) {
  return Decide(pod, ModeOf(pod), PodJudge(pod, images, judges_), fleet_, absl::Now());
}

void LogWatchError(const absl::Status& error) {
  serve::LogWarning("a watch broke; retrying", {{"error", error.message()}});
}

std::string PendingPods() { return "/api/v1/pods?fieldSelector=" + UrlEscape("status.phase=Pending"); }

std::string UnscheduledPods() { return PendingPods() + UrlEscape(",spec.nodeName="); }

}  // namespace cudagate::webhook

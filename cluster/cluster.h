// The view of the cluster that the webhook and the inspector both keep. Thread-safe.
#pragma once

#include <map>
#include <mutex>

#include "kube/watcher.h"
#include "cluster/autoscaler_watch.h"
#include "cluster/claims.h"
#include "policy/decision.h"

namespace cudagate::webhook {

class Cluster {
 public:
  Cluster(kube::Client client, Settings settings);

  bool IsSynced() const { return nodes_.synced() && namespaces_.synced() && autoscalers_.IsSynced(); }
  // While a watch is broken, nothing may be rejected.
  bool IsCurrent() const { return nodes_.IsCurrent() && namespaces_.IsCurrent(); }

  // These read what the object only names: its resource claims, and a template's service account.
  Pod ParsePod(const Json& object, const std::string& name_space, absl::Time deadline);
  Pod ParseWorkload(const Json& object, const std::string& name_space, absl::Time deadline);

  // The pod's annotation can relax its namespace's label, which replaces the chart's value.
  compat::Mode ModeOf(const Pod& pod) const;
  compat::Mode ModeOfNamespace(const std::string& name) const;

  ImageStates ImagesOf(const Pod& pod, absl::Duration max_age, absl::Time deadline);
  // Remembered until the fleet changes.
  std::shared_ptr<const Decision> DecideOn(const Pod& pod, const ImageStates& images);

  const kube::Client& client() const { return client_; }
  const Settings& settings() const { return settings_; }
  const Fleet& fleet() const { return fleet_; }
  Profiles& profiles() { return catalog_.profiles(); }

 private:
  void SetNamespaceMode(const std::string& name, std::optional<compat::Mode> mode);

  const kube::Client client_;
  const Settings settings_;
  Fleet fleet_;
  Catalog catalog_;
  Claims claims_;
  JudgeCache judges_{100, absl::Minutes(10)};
  // Short-lived, since nodes that have left stop counting without any event.
  Cache<std::shared_ptr<const Decision>> decisions_{4000, absl::Minutes(5)};
  mutable std::mutex mutex_;  // Guards namespace_modes_.
  std::map<std::string, compat::Mode> namespace_modes_;
  AutoscalerWatch autoscalers_;
  kube::Watcher nodes_;
  kube::Watcher namespaces_;
};

// Counts a GPU pod, once its fate is settled.
void CountVerdict(const ImageStates& images, const Decision& decision);

}  // namespace cudagate::webhook

// The view of the cluster that the webhook and the inspector both keep. Thread-safe.
#pragma once

#include <map>
#include <mutex>

#include "kube/watcher.h"
#include "webhook/decision.h"

namespace cudagate::webhook {

class Cluster {
 public:
  Cluster(kube::Client client, Settings settings);

  bool IsSynced() const { return nodes_.synced() && namespaces_.synced(); }

  // The pod's annotation can relax its namespace's label, which replaces the chart's value.
  compat::Mode ModeOf(const Pod& pod) const;
  compat::Mode ModeOfNamespace(const std::string& name) const;

  ImageStates ImagesOf(const Pod& pod, absl::Duration max_age, absl::Time deadline);
  Decision DecideOn(const Pod& pod, const ImageStates& images);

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
  JudgeCache judges_{500, absl::Minutes(10)};
  mutable std::mutex mutex_;  // Guards namespace_modes_.
  std::map<std::string, compat::Mode> namespace_modes_;
  kube::Watcher nodes_;
  kube::Watcher namespaces_;
};

void LogWatchError(const absl::Status& error);

// The collection of pods that have not started, and that of those among them that have no node.
std::string PendingPods();
std::string UnscheduledPods();

}  // namespace cudagate::webhook

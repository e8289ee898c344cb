// Tells the fleet whether Karpenter or the cluster autoscaler is installed, if the chart leaves that open.
#pragma once

#include <list>

#include "kube/watcher.h"
#include "webhook/fleet.h"

namespace cudagate::webhook {

class AutoscalerWatch {
 public:
  // `fleet` must outlive it.
  AutoscalerWatch(const kube::Client& client, FleetKind kind, Fleet& fleet);

  bool IsSynced() const { return std::ranges::all_of(watchers_, &kube::Watcher::synced); }

 private:
  std::list<kube::Watcher> watchers_;
};

}  // namespace cudagate::webhook

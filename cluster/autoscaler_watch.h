// Tells the fleet whether Karpenter or the cluster autoscaler is installed, if the chart leaves that open.
#pragma once

#include <list>

#include "kube/watcher.h"
#include "policy/fleet.h"

namespace cudagate::webhook {

// Collections that are empty without one. Both show also where the provider runs the autoscaler outside the cluster.
inline constexpr const char* kAutoscalerSigns[] = {
    "/api/v1/configmaps?fieldSelector=metadata.name%3Dcluster-autoscaler-status",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?fieldSelector=metadata.name%3Dnodepools.karpenter.sh"};

class AutoscalerWatch {
 public:
  // `fleet` must outlive it.
  AutoscalerWatch(const kube::Client& client, FleetKind kind, Fleet& fleet);

  bool IsSynced() const { return std::ranges::all_of(watchers_, &kube::Watcher::synced); }

 private:
  std::list<kube::Watcher> watchers_;
};

}  // namespace cudagate::webhook

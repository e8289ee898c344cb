#include "webhook/autoscaler_watch.h"

#include "webhook/metrics.h"

namespace cudagate::webhook {

AutoscalerWatch::AutoscalerWatch(const kube::Client& client, FleetKind kind, Fleet& fleet) {
  if (kind != FleetKind::kAuto) return;
  // Both show also where the provider runs the autoscaler outside the cluster.
  for (const char* collection : {"/api/v1/configmaps?fieldSelector=metadata.name%3Dcluster-autoscaler-status",
                                 "/apis/apiextensions.k8s.io/v1/"
                                 "customresourcedefinitions?fieldSelector=metadata.name%3Dnodepools.karpenter.sh"}) {
    const kube::WatchHandlers handlers = {
        [&fleet](const std::string& key, const Json& /*object*/) { fleet.SetAutoscalerSign("/" + key, true); },
        [&fleet](const std::string& key) { fleet.SetAutoscalerSign("/" + key, false); }, NoteWatchError};
    watchers_.emplace_back(client, collection, handlers, Strings{"kind"});
  }
}

}  // namespace cudagate::webhook

#include "cluster/autoscaler_watch.h"

#include "cluster/metrics.h"

namespace cudagate::webhook {

AutoscalerWatch::AutoscalerWatch(const kube::Client& client, FleetKind kind, Fleet& fleet) {
  if (kind != FleetKind::kAuto) return;
  for (const char* collection : kAutoscalerSigns) {
    const kube::WatchHandlers handlers = {
        [&fleet](const std::string& key, const Json& /*object*/) { fleet.SetAutoscalerSign("/" + key, true); },
        [&fleet](const std::string& key) { fleet.SetAutoscalerSign("/" + key, false); }, NoteWatchError};
    watchers_.emplace_back(client, collection, handlers, Strings{"kind"});
  }
}

}  // namespace cudagate::webhook

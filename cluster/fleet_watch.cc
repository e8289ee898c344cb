#include "cluster/fleet_watch.h"

#include "cluster/metrics.h"

namespace cudagate::cluster {

FleetWatch::FleetWatch(const kube::Client& client, const policy::Settings& settings, const Clock& clock)
    : fleet_(settings),
      nodes_(client, "/api/v1/nodes",
             {[this](const std::string& /*name*/, const Json& node) { fleet_.Update(node); },
              [this, &clock](const std::string& name) { fleet_.Remove(name, clock.Now()); }, NoteWatchError},
             policy::Fleet::NodeFields()) {
  if (settings.fleet != policy::FleetKind::kAuto) return;
  const kube::WatchHandlers handlers = {
      [this](const std::string& key, const Json& /*object*/) { fleet_.SetAutoscalerSign("/" + key, true); },
      [this](const std::string& key) { fleet_.SetAutoscalerSign("/" + key, false); }, NoteWatchError};
  for (const char* collection : policy::kAutoscalerSigns)
    autoscalers_.emplace_back(client, collection, handlers, Strings{"kind"});
}

}  // namespace cudagate::cluster

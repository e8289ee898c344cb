// Keeps a Fleet up to date with the nodes, and with whether an autoscaler is installed. Thread-safe.
#pragma once

#include <list>

#include "base/clock.h"
#include "kube/watcher.h"
#include "policy/fleet.h"

namespace cudagate::cluster {

class FleetWatch {
 public:
  // `settings` and `clock` must outlive it.
  FleetWatch(const kube::Client& client, const policy::Settings& settings, const Clock& clock);

  bool IsSynced() const { return nodes_.synced() && std::ranges::all_of(autoscalers_, &kube::Watcher::synced); }
  bool IsCurrent() const { return nodes_.IsCurrent(); }
  const policy::Fleet& fleet() const { return fleet_; }

 private:
  policy::Fleet fleet_;
  kube::Watcher nodes_;
  std::list<kube::Watcher> autoscalers_;  // Empty if the chart says whether there is one.
};

}  // namespace cudagate::cluster

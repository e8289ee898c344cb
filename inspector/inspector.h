// Follows pending GPU pods, has their images read, and then has each settled.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "inspector/fleet_keeper.h"
#include "inspector/outcomes.h"
#include "inspector/scans.h"
#include "inspector/settler.h"
#include "serve/lifecycle.h"

namespace cudagate::inspector {

// Runs until it is destroyed. Two at once do no harm, as during an upgrade.
class Inspector {
 public:
  // `clock` must outlive it.
  Inspector(const kube::Client& client, policy::Settings settings, const policy::InspectorSettings& own,
            std::string identity, const Clock& clock);

  bool IsAlive() const { return pulse_.BeatWithin(absl::Minutes(1)); }
  // Once the Lease is taken, the webhook starts to hold pods.
  bool IsReady() const { return lease_taken_; }

 private:
  struct Tracked {
    enum class State { kWaiting, kSettling, kSettled };

    std::shared_ptr<const policy::Pod> pod;
    Visit visit;
    absl::Time not_before;  // While it is waiting: when to look at it next.
    State state = State::kWaiting;
    bool pending = true;  // False once it has left the watch.
    bool unscheduled = false;
  };

  // For CronJobs and suspended Jobs, whose images can be read long before their pods come.
  kube::WatchHandlers WorkloadHandlers(const std::string& kind);
  void Track(const std::string& key, policy::Pod pod);
  void Untrack(const std::string& key);
  void Advance();
  void Settle(const std::string& key, const std::shared_ptr<const policy::Pod>& pod, const cluster::ImageStates& images,
              const Visit& visit);
  // Asks for what is missing. None while it is worth waiting for.
  std::optional<cluster::ImageStates> SettledImages(Tracked& tracked, absl::Time now);
  absl::Time DeadlineFrom(absl::Time now, const policy::Pod& pod) const;
  void KeepLease(const std::stop_token& stop);

  cluster::View view_;
  Scans scans_;
  Settler settler_;
  const std::string identity_;
  serve::Pulse pulse_;
  std::atomic<bool> lease_taken_ = false;
  std::mutex mutex_;  // Guards tracked_.
  std::map<std::string, Tracked> tracked_;
  serve::WorkQueue writers_{16, 12};
  kube::Watcher pods_;
  kube::Watcher jobs_;
  kube::Watcher cron_jobs_;
  std::jthread loop_;
  std::jthread lease_keeper_;
  FleetKeeper fleet_keeper_{view_};
  Outcomes outcomes_{view_};
};

}  // namespace cudagate::inspector

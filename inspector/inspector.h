// Follows pending GPU pods, has their images read, and then has each settled.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "serve/lifecycle.h"
#include "inspector/scans.h"
#include "inspector/settler.h"

namespace cudagate::webhook {

// Runs until it is destroyed. Two at once do no harm, as during an upgrade.
class Inspector {
 public:
  Inspector(const kube::Client& client, Settings settings, const InspectorSettings& own, std::string identity);

  bool IsAlive() const { return pulse_.BeatWithin(absl::Minutes(1)); }
  // Once the Lease is taken, the webhook starts to hold pods.
  bool IsReady() const { return lease_taken_; }

 private:
  struct Tracked {
    std::shared_ptr<const Pod> pod;
    absl::Time not_before = absl::InfinitePast();  // The infinite future while it is being settled, and afterwards.
    absl::Time seen = absl::Now();                 // Its tags must have been resolved since.
    bool pending = true;                           // False once it has left the watch.
  };

  // For CronJobs and suspended Jobs, whose images can be read long before their pods come.
  kube::WatchHandlers WorkloadHandlers(const std::string& kind);
  void Track(const std::string& key, Pod pod);
  void Untrack(const std::string& key);
  void Advance();
  // Asks for what is missing. None while it is worth waiting for.
  std::optional<ImageStates> SettledImages(const Tracked& tracked, absl::Time now);
  void KeepLease(const std::stop_token& stop);

  Cluster cluster_;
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
};

}  // namespace cudagate::webhook

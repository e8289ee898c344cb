// The webhook's eye on the inspector. While its Lease is stale, it releases the pods that have waited too long.
#pragma once

#include <atomic>
#include <thread>

#include "kube/watcher.h"
#include "webhook/settings.h"

namespace cudagate::webhook {

class InspectorWatch {
 public:
  // `settings` must outlive it.
  InspectorWatch(const kube::Client& client, const Settings& settings);

  bool IsSynced() const { return lease_.synced(); }
  bool InspectorIsUp() const;

 private:
  void ReleaseOverduePods() const;

  const kube::Client client_;
  const Settings& settings_;
  std::atomic<int64_t> expiry_millis_ = 0;
  kube::Watcher lease_;
  std::jthread sweeper_;
};

}  // namespace cudagate::webhook

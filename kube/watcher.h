// Follows a collection on a thread of its own, through expired watches and restarts of the API server.
#pragma once

#include <atomic>
#include <set>
#include <thread>

#include "base/clock.h"
#include "kube/client.h"

namespace cudagate::kube {

// All are called on the watcher's thread. A key is "NAMESPACE/NAME", or "NAME".
struct WatchHandlers {
  std::function<void(const std::string& key, const Json& object)> on_change;
  std::function<void(const std::string& key)> on_delete;
  std::function<void(const absl::Status& error)> on_error;
};

class Watcher {
 public:
  // `collection` may have a query. If `fields` are given, such as "spec.taints", objects have only those and their
  // names. `clock` must outlive it.
  Watcher(Client client, std::string collection, WatchHandlers handlers, Strings fields = {},
          const Clock& clock = Clock::Real());

  // Whether the first list has been delivered.
  bool synced() const { return synced_; }
  // Whether it has heard from the API server within 8 seconds, and has caught up since its last failure.
  bool IsCurrent() const { return absl::ToUnixMillis(clock_.Now()) < current_until_millis_; }

 private:
  void Run(const std::stop_token& stop);
  absl::Status Relist();
  absl::Status WatchOnce(const std::stop_token& stop);
  absl::Status Deliver(const Json& event);
  void MarkCurrent();

  const Client client_;
  const std::string collection_;
  const WatchHandlers handlers_;
  const JsonShape shape_;
  const Clock& clock_;
  std::set<std::string> keys_;
  std::string resource_version_;
  std::atomic<bool> synced_ = false;
  std::atomic<int64_t> current_until_millis_ = 0;
  std::jthread thread_;
};

}  // namespace cudagate::kube

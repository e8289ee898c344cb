// Follows a collection on a thread of its own, through expired watches and restarts of the API server.
#pragma once

#include <atomic>
#include <set>
#include <thread>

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
  // `collection` may have a query.
  Watcher(Client client, std::string collection, WatchHandlers handlers);

  // Whether the first list has been delivered.
  bool synced() const { return synced_; }

 private:
  void Run(const std::stop_token& stop);
  absl::Status Relist();
  absl::Status Deliver(const Json& event);

  const Client client_;
  const std::string collection_;
  const WatchHandlers handlers_;
  std::set<std::string> keys_;
  std::string resource_version_;
  std::atomic<bool> synced_ = false;
  std::jthread thread_;
};

}  // namespace cudagate::kube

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
  // `collection` may have a query. If `fields` are given, such as "spec.taints", objects have only those and their
  // names.
  Watcher(Client client, std::string collection, WatchHandlers handlers, Strings fields = {});

  // Whether the first list has been delivered.
  bool synced() const { return synced_; }
  // Whether it is synced, and not known to be missing changes.
  bool IsCurrent() const { return synced_ && absl::ToUnixMillis(absl::Now()) > broken_until_millis_; }

 private:
  void Run(const std::stop_token& stop);
  absl::Status Relist();
  absl::Status Deliver(const Json& event);

  const Client client_;
  const std::string collection_;
  const WatchHandlers handlers_;
  const JsonShape shape_;
  std::set<std::string> keys_;
  std::string resource_version_;
  std::atomic<bool> synced_ = false;
  std::atomic<int64_t> broken_until_millis_ = 0;
  std::jthread thread_;
};

}  // namespace cudagate::kube

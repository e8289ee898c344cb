// A client of the Kubernetes API. Thread-safe.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "absl/time/time.h"
#include "base/http_client.h"
#include "base/json.h"
#include "base/status.h"

namespace cudagate::kube {

struct Config {
  std::string server;
  std::string ca_file;
  std::string token_file;  // Read for every request, since the kubelet renews it.

  static absl::StatusOr<Config> InCluster();
};

enum class PatchType { kMerge, kStrategic, kApply };

// HTTP 404 is NotFound, 410 OutOfRange, and 409 AlreadyExists or, for a stale resourceVersion, Aborted.
class Client {
 public:
  explicit Client(Config config) : config_(std::move(config)) {}

  // A copy whose calls end by `deadline`. Others take at most 10 seconds.
  Client Until(absl::Time deadline) const;

  absl::StatusOr<Json> Get(const std::string& path) const;
  absl::StatusOr<Json> Create(const std::string& collection, const Json& object) const;
  absl::StatusOr<Json> Patch(const std::string& path, PatchType type, const Json& patch) const;

  // Page by page. `collection` may have a query. Returns the list's resourceVersion.
  absl::StatusOr<std::string> List(const std::string& collection, const std::function<void(const Json&)>& visit) const;

  // Calls `visit` for each watch event until the server ends the watch, or `visit` fails.
  absl::Status Watch(const std::string& collection, const std::string& resource_version, const std::stop_token& stop,
                     const std::function<absl::Status(const Json&)>& visit) const;

 private:
  absl::StatusOr<Json> Send(const std::string& path, HttpRequest request) const;

  Config config_;
  absl::Time deadline_ = absl::InfiniteFuture();
};

// For a Status object.
absl::Status ErrorOf(const Json& status);

}  // namespace cudagate::kube

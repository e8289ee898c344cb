// An API server on loopback that keeps objects in memory, and fails on cue. The sandbox tests have the real one.
// It ignores selectors other than by name, and takes every patch for a merge patch. Thread-safe.
#pragma once

#include <map>
#include <mutex>

#include "base/clock.h"
#include "tests/support/loopback.h"

namespace cudagate::testing {

class FakeApi {
 public:
  // `clock` must outlive it.
  explicit FakeApi(const Clock& clock) : clock_(clock) {}

  kube::Client Client() const { return kube::Client(server_.ApiConfig()); }

  void Put(const std::string& path, Json object);
  // Null if there is none.
  Json Get(const std::string& path) const;
  Json::array_t List(const std::string& collection) const;

  // From now on it answers 503 wherever "METHOD TARGET" holds `part`. An empty one ends that.
  void Refuse(const std::string& part);

 private:
  serve::Response Answer(const serve::Request& request);
  serve::Response Patch(const serve::Request& request);
  // These need the mutex.
  Json Store(const std::string& path, Json object);
  Json::array_t ChangedSince(const std::string& collection, int64_t version, string_view name = "") const;

  const Clock& clock_;
  mutable std::mutex mutex_;  // Guards the next three.
  std::map<std::string, Json> objects_;
  int64_t version_ = 1;
  std::string refused_;
  const LoopbackServer server_{std::bind_front(&FakeApi::Answer, this)};
};

}  // namespace cudagate::testing

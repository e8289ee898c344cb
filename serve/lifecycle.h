// How a daemon starts, waits and ends.
#pragma once

#include <atomic>
#include <functional>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace cudagate::serve {

// The body of `main`: sets up signals before any thread starts, and turns an error into a log line and a status.
int RunDaemon(const std::function<absl::Status()>& run);

// Returns on SIGTERM or SIGINT.
void AwaitShutdown();

// Shows a liveness probe whether a loop still turns. Thread-safe.
class Pulse {
 public:
  Pulse() { Beat(); }
  void Beat();
  bool BeatWithin(absl::Duration duration) const;

 private:
  std::atomic<std::chrono::steady_clock::time_point> last_;
};

}  // namespace cudagate::serve

// How a daemon starts, waits and ends.
#pragma once

#include <atomic>
#include <chrono>

#include "absl/time/time.h"

namespace cudagate::serve {

// The body of `main`: sets up signals before any thread starts, and turns an exception into a log line.
int RunDaemon(int (*run)(int, char**), int argc, char** argv);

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

// Keeps the stored memory of the fleet, and the published fleet, up to date.
#pragma once

#include <thread>

#include "cluster/view.h"

namespace cudagate::inspector {

// Runs until it is destroyed.
class FleetKeeper {
 public:
  // `view` must outlive it.
  explicit FleetKeeper(const cluster::View& view);

 private:
  // All that the two objects rest on, other than time.
  struct Sources {
    bool operator==(const Sources&) const = default;

    uint64_t generation = 0;
    Strings switched_off;
    std::shared_ptr<const policy::CrashIndex> crashes;
  };

  void Run(const std::stop_token& stop);
  bool Store(const Sources& sources);

  const cluster::View& view_;
  std::string stored_memory_;
  std::jthread thread_;
};

}  // namespace cudagate::inspector

// Asks NVML what this machine has.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "base/text.h"
#include "proto/node_profile.pb.h"

namespace cudagate::plugin {

struct Machine {
  NodeProfile profile;  // Without the runtime, which NVML does not know.
  Strings gpu_uuids;    // Of the GPUs that answered.
};

// Loads the library, asks, and unloads it, so that the driver can be replaced between calls. It looks where the
// container runtime would inject the library, then below `driver_root`. The error says why in a user's words.
absl::StatusOr<Machine> ProbeMachine(const std::string& driver_root);

}  // namespace cudagate::plugin

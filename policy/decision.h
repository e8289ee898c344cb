// What happens to a pod, given its images and the fleet. No I/O.
#pragma once

#include <string>

#include "policy/steering.h"

namespace cudagate::webhook {

struct Decision {
  bool Denies() const { return !denial.empty(); }

  std::string denial;  // One line: the cause and the fix.
  Strings warnings;
  std::set<std::pair<std::string, std::string>> findings;  // Codes with their severities.
  Steering steering;                                       // Empty for a pod that is denied.
  std::string steering_cause;                              // Why some candidates are ruled out, if any are.
  bool too_intricate = false;                              // It is admitted with an image that was not analysed.
};

// A pod with a node name is judged against that node. Only `kEnforce` denies or steers.
Decision Decide(const Pod& pod, compat::Mode mode, const PodJudge& judge, const Fleet& fleet, absl::Time now);

}  // namespace cudagate::webhook

// The pods that a controller would make of requests for a GPU outside any pod template.
#pragma once

#include <vector>

#include "cli/input/manifests.h"
#include "cli/input/pod_specs.h"
#include "policy/settings.h"

namespace cudagate::cli {

// One for each such request, beside the `pods` that were found in `object`. Its image is the nearest in the object, or
// else that of a manifest among `others` which the object refers to. Without one, the container's image is empty.
std::vector<FoundPod> ImpliedPods(const Json& object, const std::vector<FoundPod>& pods,
                                  const std::vector<Manifest>& others, const policy::Settings& settings);

}  // namespace cudagate::cli

// The rules on GPU code: whether a component's kernels suit a GPU and the driver that it gets.
#pragma once

#include "compat/verdict/fault.h"

namespace cudagate::compat {

Faults CodeFaults(const Component& component, const Host& host, const DriverState& driver);

// On a GPU that a feature has no code for, the package uses another. It cannot know that its PTX is too new.
Faults FeatureFaults(const Component& component, const Host& host, const DriverState& driver);

}  // namespace cudagate::compat

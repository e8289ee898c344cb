// The rules on tools: whether a component's compilers, cuDNN and TensorRT know a GPU.
#pragma once

#include "compat/verdict/fault.h"

namespace cudagate::compat {

Faults ToolFaults(const Component& component, const Host& host, const DriverState& driver);

}  // namespace cudagate::compat

// Chooses the build that a fix names. It is one that has been published, and that the rules pass on the nodes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/verdict/judge.h"

namespace cudagate::compat {

// Each node has one GPU.
struct FixNodes {
  std::vector<Node> failing;     // Those that have the fault.
  std::vector<Node> candidates;  // All that the pod could go to.
};

// Whether the component's code and tools suit the node. Errors 803 and 804 are findings of their own, and left aside.
bool RunsCleanly(const Judge& judge, const Component& component, const LibcudaSearch& search, const Node& node);

// Whether that release of CUDA can build code for the node's GPUs, and its driver can run that code.
bool MaySuitCuda(const Version& cuda, const Node& node);

// From the name of its site.
std::optional<Version> PythonOf(const Component& component);

// Another build of the fault's component. None if there is known to be none for any of the failing nodes.
std::optional<std::string> SuggestBuild(const Judge& judge, const GpuFault& entry, const FixNodes& nodes);

}  // namespace cudagate::compat

// Remedies. A torch build or a driver is suggested only after the rules have passed it on the nodes concerned.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/verdict/judge.h"

namespace cudagate::compat {

// Each of `nodes` has one GPU.
std::string FixFor(const Judge& judge, const GpuFault& entry, const std::vector<Node>& nodes);

// First releases and minor-version floors, oldest first, less those that predate or have dropped `gpu`.
std::vector<Version> DriversFor(const Gpu& gpu);

}  // namespace cudagate::compat

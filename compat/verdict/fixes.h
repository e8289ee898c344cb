// Remedies. A build or a driver is suggested only after the rules have passed it on the nodes concerned.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/verdict/suggestions.h"

namespace cudagate::compat {

std::string FixFor(const Judge& judge, const GpuFault& entry, const FixNodes& all);

// First releases and minor-version floors, oldest first, less those that predate or have dropped `gpu`.
std::vector<Version> DriversFor(const Gpu& gpu);

}  // namespace cudagate::compat

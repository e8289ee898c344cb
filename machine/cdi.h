// Reads the host's Container Device Interface specs.
#pragma once

#include <vector>

#include "machine/host.h"

namespace cudagate::machine {

struct CdiSpec {
  bool enables_compat = false;  // It has the toolkit's hook that activates an image's compat library.
};

// Those that offer this kind of device, such as "nvidia.com/gpu". A runtime skips a broken file, and so does this.
std::vector<CdiSpec> CdiSpecs(const HostFiles& host, const std::string& kind);

}  // namespace cudagate::machine

// Chooses the Python distributions that a profile keeps: those that have to do with the GPU, and those that require
// them.
#pragma once

#include <map>
#include <vector>

#include "image/profile/inventory.h"

namespace cudagate::image {

// By site. A site that holds a kept binary is there too, even without any.
std::map<std::string, std::vector<Distribution>> FindDistributions(const Inventory& inventory,
                                                                   const ImageProfile& profile);

}  // namespace cudagate::image

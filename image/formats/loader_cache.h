// Reads /etc/ld.so.cache, in the format that glibc has written since 2.2, alone or after the older one.
#pragma once

#include <utility>
#include <vector>

#include "base/text.h"

namespace cudagate::image {

// Each soname with its path. They point into `cache`.
std::vector<std::pair<string_view, string_view>> ReadLoaderCache(string_view cache);

}  // namespace cudagate::image

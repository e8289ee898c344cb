// Reads /etc/ld.so.cache, in the format that glibc has written since 2.2, alone or after the older one.
#pragma once

#include <utility>
#include <vector>

#include "base/text.h"

namespace cudagate {

// Each soname with its path, for every architecture. They point into `cache`.
std::vector<std::pair<string_view, string_view>> ReadLoaderCache(string_view cache);

// The paths of `soname` that a program of this one's architecture could load, in the loader's order.
Strings NativePathsInLoaderCache(string_view cache, string_view soname);

}  // namespace cudagate

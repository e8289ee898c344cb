// The profiles that this user has scanned, by manifest digest. It is only a cache, so its faults are ignored.
#pragma once

#include <optional>

#include "compat/inputs/image.h"
#include "image/source/reference.h"

namespace cudagate::cli {

std::optional<ImageProfile> FindCachedProfile(const image::Digest& digest);

void CacheProfile(const image::Digest& digest, const ImageProfile& profile);

}  // namespace cudagate::cli

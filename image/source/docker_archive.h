// The output of `docker save`, plain or gzipped.
#pragma once

#include <string>

#include "image/source/content.h"

namespace cudagate::image {

// `location` is FILE or FILE:REFERENCE. The reference may be left out if there is only one image.
absl::StatusOr<Content> OpenDockerArchive(const std::string& location);

}  // namespace cudagate::image

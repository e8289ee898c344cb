// Reduces an image's files and config to the facts that the judge reads.
#pragma once

#include "image/layer/tree.h"
#include "proto/image_profile.pb.h"

namespace cudagate::image {

ImageProfile BuildProfile(const Tree& tree, const ImageConfig& config);

}  // namespace cudagate::image

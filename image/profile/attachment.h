// A profile that is kept in the registry beside its image, so that a cluster need not read the layers.
#pragma once

#include "image/source/registry.h"
#include "proto/image_profile.pb.h"

namespace cudagate::image {

// Returns the digest of the artifact.
absl::StatusOr<Digest> AttachProfile(Registry& registry, const Digest& manifest, const ImageProfile& profile);

// That of the latest scanner. None if the image has none.
absl::StatusOr<std::optional<ImageProfile>> FetchAttachedProfile(Registry& registry, const Digest& manifest);

// Anybody may have written `text`, so it is held to what the scanner could have written for this manifest.
absl::StatusOr<ImageProfile> ParseAttachedProfile(const std::string& text, const Digest& manifest);

}  // namespace cudagate::image

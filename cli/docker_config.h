// The user's registry credentials: Docker's config.json, and the credential helpers that it names.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "image/credentials.h"

namespace cudagate::cli {

// Reads $DOCKER_CONFIG/config.json, else ~/.docker/config.json. A missing file or entry is no error.
absl::StatusOr<std::vector<image::Credential>> UserCredentials(const image::Reference& reference);

}  // namespace cudagate::cli

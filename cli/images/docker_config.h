// The user's registry credentials: Docker's config.json, and the credential helpers that it names.
#pragma once

#include <vector>

#include "image/source/credentials.h"

namespace cudagate::cli {

// Reads $DOCKER_CONFIG/config.json, else ~/.docker/config.json. A broken config or helper is reported, and does not
// keep a public image from being read.
std::vector<image::Credential> UserCredentials(const image::Reference& reference);

}  // namespace cudagate::cli

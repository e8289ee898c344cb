// Scans the image that a command line names.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cli/commands/commands.h"
#include "compat/inputs/image.h"
#include "image/source/store.h"

namespace cudagate::cli {

struct LoadedImage {
  compat::ImageVariants variants;  // At most one of them is read.
  std::string architecture;        // That of --platform, else this machine's if the image has it, else the image's.
};

// An error if IMAGE or --platform is miswritten.
absl::Status CheckUsage(const ImageFlags& flags);

// These two show progress if standard error is a terminal.
absl::StatusOr<LoadedImage> LoadImage(const ImageFlags& flags);
absl::StatusOr<ImageProfile> ScanUnlessCached(image::Store& store, const image::Digest& digest);

// Empty for an empty platform.
absl::StatusOr<std::string> ArchitectureOfPlatform(string_view platform);

// As opposed to a registry.
bool NamesFiles(string_view image);

}  // namespace cudagate::cli

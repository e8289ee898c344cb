// Scans the image that a command line names.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cli/commands.h"
#include "compat/image.h"

namespace cudagate::cli {

struct LoadedImage {
  compat::ImageVariants variants;  // At most one of them is read.
  std::string architecture;        // That of --platform, else this machine's if the image has it, else the image's.
};

// An error if IMAGE or --platform is miswritten.
absl::Status CheckUsage(const ImageFlags& flags);

// Shows progress if standard error is a terminal.
absl::StatusOr<LoadedImage> LoadImage(const ImageFlags& flags);

// Prints the error, and returns `exit_status`.
int Complain(const absl::Status& error, int exit_status);

}  // namespace cudagate::cli

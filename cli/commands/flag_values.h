// The values of flags that several commands take.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands/commands.h"

namespace cudagate::cli {

absl::Status WrongFlag(string_view flag, string_view value, string_view expected);

// In lower case, without spaces around it or the letter that people put before a version.
std::string Tidy(string_view text, string_view prefix = "");

absl::StatusOr<compat::Version> DriverOfFlag(string_view text);

absl::StatusOr<compat::Container> ContainerOfFlags(const CheckFlags& flags);

// The wheel that IMAGE names, or none if it is a well-formed image.
absl::StatusOr<std::optional<compat::TorchName>> WheelOrImage(const ImageFlags& flags);

struct ImageArgument {
  std::string name;
  std::optional<compat::TorchName> wheel;
};

// All are checked before any is read.
absl::StatusOr<std::vector<ImageArgument>> ImagesOfFlags(const CheckFlags& flags, const std::string& platform);

}  // namespace cudagate::cli

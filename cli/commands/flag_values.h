// The values of flags that several commands take.
#pragma once

#include <string>

#include "cli/commands/commands.h"

namespace cudagate::cli {

absl::Status WrongFlag(string_view flag, string_view value, string_view expected);

// In lower case, without spaces around it or the letter that people put before a version.
std::string Tidy(string_view text, string_view prefix = "");

absl::StatusOr<compat::Version> DriverOfFlag(string_view text);

absl::StatusOr<compat::Container> ContainerOfFlags(const CheckFlags& flags);

}  // namespace cudagate::cli

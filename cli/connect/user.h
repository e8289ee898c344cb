// The user's environment.
#pragma once

#include <cstdlib>
#include <string>

#include "absl/status/status.h"
#include "base/text.h"

namespace cudagate::cli {

// Empty if unset.
inline std::string Variable(const char* name) { return std::string(absl::NullSafeStringView(std::getenv(name))); }

// The variable's value, or else this path below the home directory.
inline std::string VariableOrHome(const char* name, string_view path) {
  return Variable(name).empty() ? absl::StrCat(Variable("HOME"), "/", path) : Variable(name);
}

// Marks an error as one in what the user gave, which exits with kExitUsage.
inline absl::Status AsUsageError(const absl::Status& error) { return absl::InvalidArgumentError(error.message()); }

}  // namespace cudagate::cli

#include "cli/commands/flag_values.h"

namespace cudagate::cli {

absl::Status WrongFlag(string_view flag, string_view value, string_view expected) {
  return absl::InvalidArgumentError(absl::StrCat(flag, ": ", Quoted(value), " is not ", expected));
}

std::string Tidy(string_view text, string_view prefix) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  return std::string(absl::StripPrefix(lower, prefix));
}

absl::StatusOr<compat::Version> DriverOfFlag(string_view text) {
  const compat::Version driver = compat::Version::Parse(Tidy(text, "r")).value_or(compat::Version());
  if (driver.major() >= 100) return driver;
  return WrongFlag("--driver", text, "a driver version such as 535.104.05, as nvidia-smi shows it");
}

absl::StatusOr<compat::Container> ContainerOfFlags(const CheckFlags& flags) {
  compat::Container container{.command = flags.command};
  for (const std::string& assignment : flags.env) {
    const size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos) return absl::InvalidArgumentError("--env: write it as NAME=VALUE");
    container.env.push_back({assignment.substr(0, equals), assignment.substr(equals + 1)});
  }
  return container;
}

}  // namespace cudagate::cli

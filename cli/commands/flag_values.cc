#include "cli/commands/flag_values.h"

#include "base/status.h"
#include "cli/images/load.h"
#include "cli/input/wheel.h"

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

absl::StatusOr<std::optional<compat::TorchName>> WheelOrImage(const ImageFlags& flags) {
  ASSIGN_OR_RETURN(std::optional<compat::TorchName> wheel, WheelNamedBy(flags.image));
  if (!wheel) RETURN_IF_ERROR(CheckUsage(flags));
  return wheel;
}

absl::StatusOr<std::vector<ImageArgument>> ImagesOfFlags(const CheckFlags& flags, const std::string& platform) {
  std::vector<ImageArgument> arguments;
  for (const std::string& name : flags.images) {
    // It may be a command, or a piece of "torch == 2.7.1", and as an image it would be sent to Docker Hub.
    if (flags.images.size() > 1 && name.find_first_of(":/@=") == std::string::npos) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(name), " needs a tag if it is one of several images. A command needs -- before it"));
    }
    ASSIGN_OR_RETURN(const auto wheel, WheelOrImage({.image = name, .platform = platform}));
    arguments.push_back({wheel ? "torch==" + wheel->ToString() : name, wheel});
  }
  return arguments;
}

}  // namespace cudagate::cli

// A wheel such as torch==2.7.1+cu128, where the command line takes an image.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "compat/facts/torch_builds.h"
#include "compat/inputs/image.h"

namespace cudagate::cli {

// None for what may be an image. A wheel that is not in the tables is InvalidArgument, which lists what is.
absl::StatusOr<std::optional<compat::TorchName>> WheelNamedBy(string_view argument);

// What the judge takes for the image of a wheel: a variant for each CPU, with nothing in it.
compat::ImageVariants NoImageFor(const std::set<std::string>& architectures);

// Why the verdict on that CPU is unknown. Empty if it is not.
std::string WhyWheelIsUnknown(const compat::TorchName& wheel, const std::string& architecture);

}  // namespace cudagate::cli

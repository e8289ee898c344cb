// From a resolved reference to the variants that the judge takes.
#pragma once

#include <functional>

#include "compat/inputs/image.h"
#include "image/source/manifest.h"

namespace cudagate::image {

// Null for a variant that is not read.
using VariantReader = std::function<absl::StatusOr<std::shared_ptr<const compat::Image>>(const Variant&)>;

// Calls `read` for each variant that may be for one of `architectures`. The others are only listed.
absl::StatusOr<compat::ImageVariants> AssembleVariants(const Resolution& resolution,
                                                       const std::set<std::string>& architectures,
                                                       const VariantReader& read);

}  // namespace cudagate::image

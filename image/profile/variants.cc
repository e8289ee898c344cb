#include "image/profile/variants.h"

#include "base/status.h"

namespace cudagate::image {

absl::StatusOr<compat::ImageVariants> AssembleVariants(const Resolution& resolution,
                                                       const std::set<std::string>& architectures,
                                                       const VariantReader& read) {
  compat::ImageVariants variants;
  for (const Variant& variant : resolution.variants) {
    std::shared_ptr<const compat::Image> image;
    if (variant.MayBeOneOf(architectures)) {
      ASSIGN_OR_RETURN(image, read(variant));
    }
    if (variant.architecture.empty()) return image ? compat::ImageVariants::Of(image) : compat::ImageVariants();
    variants.by_architecture[variant.architecture] = image;
  }
  return variants;
}

}  // namespace cudagate::image

// Image profiles, stored as CudaImage objects and named by manifest digest. Thread-safe.
#pragma once

#include <memory>

#include "base/cache.h"
#include "compat/image.h"
#include "image/reference.h"
#include "kube/client.h"

namespace cudagate::webhook {

inline constexpr char kOwnApi[] = "cudagate.io/v1alpha1";

class Profiles {
 public:
  explicit Profiles(kube::Client client) : client_(std::move(client)) {}

  // Null if there is none that this release can read. With a deadline in the past, it looks only in memory.
  absl::StatusOr<std::shared_ptr<const compat::Image>> Load(const image::Digest& digest, absl::Time deadline);

  absl::Status Store(const image::Digest& digest, const image::Reference& seen_as, ImageProfile profile);

 private:
  std::shared_ptr<const compat::Image> Keep(const image::Digest& digest, ImageProfile profile);

  const kube::Client client_;
  // Short-lived, so that deleting a CudaImage has it scanned again. An indexed profile is much larger than a packed
  // one.
  Cache<std::shared_ptr<const std::string>> packed_{2000, absl::Minutes(1)};
  Cache<std::shared_ptr<const compat::Image>> indexed_{50, absl::Hours(1)};
};

std::string CudaImagePath(const image::Digest& digest);
Json EmptyCudaImage(const image::Digest& digest, const image::Reference& seen_as);
Json CudaImageOf(const image::Digest& digest, const image::Reference& seen_as,
                 const std::shared_ptr<const compat::Image>& image);
absl::StatusOr<ImageProfile> ProfileIn(const Json& cuda_image);

}  // namespace cudagate::webhook

// Image profiles, stored as CudaImage objects and named by manifest digest. Thread-safe.
#pragma once

#include <memory>

#include "compat/image.h"
#include "image/reference.h"
#include "kube/client.h"
#include "webhook/cache.h"

namespace cudagate::webhook {

class Profiles {
 public:
  explicit Profiles(kube::Client client) : client_(std::move(client)) {}

  // Null if there is none that this release can read. With a deadline in the past, it looks only in memory.
  std::shared_ptr<const compat::Image> Find(const image::Digest& digest, absl::Time deadline);

  absl::Status Store(const image::Digest& digest, const image::Reference& seen_as, ImageProfile profile);

 private:
  const kube::Client client_;
  // Short-lived, so that deleting a CudaImage has it scanned again.
  Cache<std::shared_ptr<const compat::Image>> recent_{500, absl::Minutes(1)};
};

Json CudaImageOf(const image::Digest& digest, const image::Reference& seen_as,
                 const std::shared_ptr<const compat::Image>& image);
absl::StatusOr<ImageProfile> ProfileIn(const Json& cuda_image);

}  // namespace cudagate::webhook

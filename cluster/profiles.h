// Image profiles, stored as CudaImage objects and named by manifest digest. Thread-safe.
#pragma once

#include <memory>

#include "base/cache.h"
#include "compat/inputs/image.h"
#include "image/source/reference.h"
#include "kube/client.h"

namespace cudagate::webhook {

inline constexpr char kOwnApi[] = "cudagate.io/v1alpha1";
// The bytes that an object is taken to cost beside its content.
inline constexpr int64_t kCostOfAnObject = 4096;

class Profiles {
 public:
  explicit Profiles(kube::Client client) : client_(std::move(client)) {}

  // Null if none that this release can read is to be had. With a deadline in the past, it looks only in memory.
  std::shared_ptr<const compat::Image> Load(const image::Digest& digest, absl::Time deadline);

  // The same for a CudaImage that the caller has read.
  std::shared_ptr<const compat::Image> Adopt(const image::Digest& digest, const Json& cuda_image);
  absl::Status Store(const image::Digest& digest, const image::Reference& seen_as, ImageProfile profile);
  // Of all that this process has stored.
  int64_t stored_cost() const { return stored_cost_; }

 private:
  std::shared_ptr<const compat::Image> Keep(const image::Digest& digest, ImageProfile profile);
  std::shared_ptr<const compat::Image> Index(const image::Digest& digest, ImageProfile profile);

  const kube::Client client_;
  std::atomic<int64_t> stored_cost_ = 0;
  // Short-lived, so that deleting a CudaImage has it scanned again. An indexed profile is much larger than a packed
  // one.
  Cache<std::shared_ptr<const std::string>> packed_{2000, absl::Minutes(1)};
  Cache<std::shared_ptr<const compat::Image>> indexed_{50, absl::Hours(1)};
};

std::string CudaImagePath(const image::Digest& digest);
// Null if there is none.
absl::StatusOr<Json> ReadCudaImage(const kube::Client& client, const image::Digest& digest);
Json EmptyCudaImage(const image::Digest& digest, const image::Reference& seen_as);
Json CudaImageOf(const image::Digest& digest, const image::Reference& seen_as,
                 const std::shared_ptr<const compat::Image>& image);
absl::StatusOr<ImageProfile> ProfileIn(const Json& cuda_image);

}  // namespace cudagate::webhook

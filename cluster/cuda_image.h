// CudaImage objects. Each is named by a manifest's digest, and holds an image's profile or an index's variants.
#pragma once

#include <memory>

#include "compat/inputs/image.h"
#include "image/source/manifest.h"
#include "kube/client.h"

namespace cudagate::cluster {

inline constexpr char kOwnApi[] = "cudagate.io/v1alpha1";
// The bytes that an object is taken to cost beside its content.
inline constexpr int64_t kCostOfAnObject = 4096;

std::string CudaImagePath(const image::Digest& digest);
// Null if there is none.
absl::StatusOr<Json> ReadCudaImage(const kube::Client& client, const image::Digest& digest);
Json EmptyCudaImage(const image::Digest& digest, const image::Reference& seen_as);
absl::StatusOr<Json> CudaImageOf(const image::Digest& digest, const image::Reference& seen_as,
                                 const std::shared_ptr<const compat::Image>& image);
absl::StatusOr<ImageProfile> ProfileIn(const Json& cuda_image);
Json CudaImageOfIndex(const image::Resolution& index, const image::Reference& seen_as);

// What a CudaImage tells of its manifest.
struct StoredManifest {
  // None unless the object holds a profile that this release can read, or variants.
  static std::optional<StoredManifest> Read(const kube::Client& client, const image::Digest& digest);

  std::string registry;  // It has delivered the manifest, itself or through a mirror.
  image::Resolution resolution;
};

}  // namespace cudagate::cluster

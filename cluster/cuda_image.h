// CudaImage objects, each of which holds one image's profile and is named by its manifest's digest.
#pragma once

#include <memory>

#include "compat/inputs/image.h"
#include "image/source/reference.h"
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

}  // namespace cudagate::cluster

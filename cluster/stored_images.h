// The list of CudaImage objects, and the record in each of how a pod last named it.
#pragma once

#include "image/source/reference.h"
#include "kube/client.h"

namespace cudagate::cluster {

// A CudaImage without its profile.
struct StoredImage {
  image::Digest digest;
  std::string reference;  // As a pod last named it, in full.
  std::string top;        // The digest that this named: an index's, or its own.
  absl::Time used;
  int64_t cost = 0;
};

// The most recently used first.
absl::StatusOr<std::vector<StoredImage>> ListStoredImages(const kube::Client& client);

absl::Status RecordUse(const kube::Client& client, const image::Digest& digest, const image::Reference& reference,
                       const image::Digest& top, absl::Time now);

}  // namespace cudagate::cluster

// Counts, in its CudaImage, the scans of an image that began and never ended. An image that crashes the inspector
// would otherwise do so after every restart.
#pragma once

#include "image/source/reference.h"
#include "kube/client.h"

namespace cudagate::inspector {

// Only this release's count, since another may not crash.
int64_t UnfinishedScans(const Json& cuda_image);

absl::Status BeginScan(const kube::Client& client, const image::Digest& digest, const image::Reference& seen_as);

// For a scan that failed in good order. Storing a profile ends a scan too.
absl::Status AbandonScan(const kube::Client& client, const image::Digest& digest, const image::Reference& seen_as);

}  // namespace cudagate::inspector

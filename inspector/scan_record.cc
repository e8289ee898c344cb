#include "inspector/scan_record.h"

#include "cluster/cuda_image.h"

namespace cudagate::inspector {

int64_t UnfinishedScans(const Json& cuda_image) {
  const Json& scan = At(cuda_image, "scan");
  return StringAt(scan, "release") == CUDAGATE_VERSION ? AsInteger(At(scan, "unfinished")) : 0;
}

absl::Status BeginScan(const kube::Client& client, const image::Digest& digest, const image::Reference& seen_as,
                       int64_t unfinished) {
  Json object = cluster::EmptyCudaImage(digest, seen_as);
  object["contents"] = "(not read to its end)";
  object["scan"] = {{"release", CUDAGATE_VERSION}, {"unfinished", unfinished + 1}};
  // Storing the profile applies an object without these fields, which removes them.
  return client.Patch(cluster::CudaImagePath(digest), kube::PatchType::kApply, object).status();
}

absl::Status AbandonScan(const kube::Client& client, const image::Digest& digest) {
  ASSIGN_OR_RETURN(const Json object, cluster::ReadCudaImage(client, digest));
  return object.is_null() || cluster::ProfileIn(object).ok() ? absl::OkStatus()
                                                             : client.Delete(cluster::CudaImagePath(digest));
}

}  // namespace cudagate::inspector

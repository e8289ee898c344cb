#include "inspector/scan_record.h"

#include "cluster/profiles.h"

namespace cudagate::webhook {

int64_t UnfinishedScans(const Json& cuda_image) {
  const Json& scan = At(cuda_image, "scan");
  return StringAt(scan, "release") == CUDAGATE_VERSION ? AsInteger(At(scan, "unfinished")) : 0;
}

absl::Status BeginScan(const kube::Client& client, const image::Digest& digest, const image::Reference& seen_as,
                       int64_t unfinished) {
  Json object = EmptyCudaImage(digest, seen_as);
  object["contents"] = "(not read to its end)";
  object["scan"] = {{"release", CUDAGATE_VERSION}, {"unfinished", unfinished + 1}};
  // Storing the profile applies an object without these fields, which removes them.
  return client.Patch(CudaImagePath(digest), kube::PatchType::kApply, object).status();
}

absl::Status AbandonScan(const kube::Client& client, const image::Digest& digest) {
  ASSIGN_OR_RETURN(const Json object, ReadCudaImage(client, digest));
  return object.is_null() || ProfileIn(object).ok() ? absl::OkStatus() : client.Delete(CudaImagePath(digest));
}

}  // namespace cudagate::webhook

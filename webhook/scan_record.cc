#include "webhook/scan_record.h"

#include "webhook/profiles.h"

namespace cudagate::webhook {

int64_t UnfinishedScans(const kube::Client& client, const image::Digest& digest) {
  const Json object = client.Get(CudaImagePath(digest)).value_or(Json());
  return StringAt(object, "scan", "release") == CUDAGATE_VERSION ? AsInteger(At(object, "scan", "unfinished")) : 0;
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
  const absl::StatusOr<Json> object = client.Get(CudaImagePath(digest));
  if (!object.ok()) return absl::IsNotFound(object.status()) ? absl::OkStatus() : object.status();
  return ProfileIn(*object).ok() ? absl::OkStatus() : client.Delete(CudaImagePath(digest));
}

}  // namespace cudagate::webhook

#include "cluster/cuda_image.h"

#include "base/proto_json.h"
#include "base/status.h"
#include "compat/analysis/workload.h"
#include "kube/objects.h"

namespace cudagate::cluster {
namespace {

std::string ObjectName(const image::Digest& digest) { return "sha256-" + digest.hex(); }

// For `kubectl get cudaimages`.
std::string ContentsOf(const std::shared_ptr<const compat::Image>& image) {
  Strings names;
  for (const compat::Component& component : compat::FindWorkload(image, {.command = {"sh"}}, "").components) {
    if (component.role == compat::Component::Role::kMain) AppendNew(names, component.name);
  }
  return Shorten(absl::StrJoin(names, ", "), 80);
}

}  // namespace

std::string CudaImagePath(const image::Digest& digest) {
  return kube::PathOf(kOwnApi, "cudaimages", "", ObjectName(digest));
}

absl::StatusOr<Json> ReadCudaImage(const kube::Client& client, const image::Digest& digest) {
  absl::StatusOr<Json> object = client.Get(CudaImagePath(digest));
  if (absl::IsNotFound(object.status())) object = Json();
  return object;
}

Json EmptyCudaImage(const image::Digest& digest, const image::Reference& seen_as) {
  return {{"apiVersion", kOwnApi},
          {"kind", "CudaImage"},
          {"metadata", {{"name", ObjectName(digest)}}},
          {"image", seen_as.ToString()}};
}

absl::StatusOr<Json> CudaImageOf(const image::Digest& digest, const image::Reference& seen_as,
                                 const std::shared_ptr<const compat::Image>& image) {
  const std::string profile = ToStoredJson(image->profile());
  if (profile.size() > size_t{1} << 20) return absl::OutOfRangeError("its profile is over the limit of 1 MiB");
  Json object = EmptyCudaImage(digest, seen_as);
  object["contents"] = ContentsOf(image);
  object["cost"] = kCostOfAnObject + std::ssize(profile);
  object["profile"] = ParseJson(profile).value_or(Json());
  return object;
}

absl::StatusOr<ImageProfile> ProfileIn(const Json& cuda_image) {
  if (AsInteger(At(cuda_image, "profile", "formatVersion")) != compat::kImageFormatVersion) {
    return absl::UnimplementedError("unknown image profile format");
  }
  ImageProfile profile;
  RETURN_IF_ERROR(FromJson(Dump(At(cuda_image, "profile")), profile));
  return profile;
}

}  // namespace cudagate::cluster

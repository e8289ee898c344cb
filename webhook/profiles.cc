#include "webhook/profiles.h"

#include "base/proto_json.h"
#include "compat/workload.h"
#include "kube/objects.h"

namespace cudagate::webhook {
namespace {

constexpr char kCudaImageApi[] = "cudagate.io/v1alpha1";

std::string ObjectName(const image::Digest& digest) { return "sha256-" + digest.hex(); }

std::string ObjectPath(const image::Digest& digest) {
  return kube::PathOf(kCudaImageApi, "cudaimages", "", ObjectName(digest));
}

// For `kubectl get cudaimages`.
std::string ContentsOf(const std::shared_ptr<const compat::Image>& image) {
  Strings names;
  for (const compat::Component& component : compat::FindWorkload(image, {.command = {"sh"}}, "").components) {
    if (component.role == compat::Component::Role::kMain) AppendNew(names, component.name);
  }
  return Shorten(absl::StrJoin(names, ", "), 80);
}

}  // namespace

Json CudaImageOf(const image::Digest& digest, const image::Reference& seen_as,
                 const std::shared_ptr<const compat::Image>& image) {
  return {{"apiVersion", kCudaImageApi},
          {"kind", "CudaImage"},
          {"metadata", {{"name", ObjectName(digest)}}},
          {"image", seen_as.ToString()},
          {"contents", ContentsOf(image)},
          {"profile", ParseJson(ToStoredJson(image->profile())).value_or(Json())}};
}

absl::StatusOr<ImageProfile> ProfileIn(const Json& cuda_image) {
  if (AsInteger(At(cuda_image, "profile", "formatVersion")) != compat::kImageFormatVersion) {
    return absl::UnimplementedError("unknown image profile format");
  }
  ImageProfile profile;
  RETURN_IF_ERROR(FromJson(Dump(At(cuda_image, "profile")), profile));
  return profile;
}

std::shared_ptr<const compat::Image> Profiles::Find(const image::Digest& digest, absl::Time deadline) {
  if (auto image = recent_.Find(digest.hex())) return *image;
  if (deadline <= absl::Now()) return nullptr;
  const absl::StatusOr<Json> object = client_.Until(deadline).Get(ObjectPath(digest));
  absl::StatusOr<ImageProfile> profile = object.ok() ? ProfileIn(*object) : object.status();
  if (!profile.ok()) return nullptr;
  auto image = std::make_shared<const compat::Image>(*std::move(profile));
  recent_.Put(digest.hex(), image);
  return image;
}

absl::Status Profiles::Store(const image::Digest& digest, const image::Reference& seen_as, ImageProfile profile) {
  if (ToStoredJson(profile).size() > size_t{1} << 20)
    return absl::OutOfRangeError("its profile is over the limit of 1 MiB");
  const auto image = std::make_shared<const compat::Image>(std::move(profile));
  const absl::StatusOr<Json> stored =
      client_.Patch(ObjectPath(digest), kube::PatchType::kApply, CudaImageOf(digest, seen_as, image));
  RETURN_IF_ERROR(Within("cannot store its profile", stored.status()));
  recent_.Put(digest.hex(), image);
  return absl::OkStatus();
}

}  // namespace cudagate::webhook

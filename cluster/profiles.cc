#include "cluster/profiles.h"

#include "base/proto_json.h"
#include "compat/analysis/workload.h"
#include "kube/objects.h"
#include "cluster/metrics.h"

namespace cudagate::webhook {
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

Json CudaImageOf(const image::Digest& digest, const image::Reference& seen_as,
                 const std::shared_ptr<const compat::Image>& image) {
  Json object = EmptyCudaImage(digest, seen_as);
  object["contents"] = ContentsOf(image);
  const std::string profile = ToStoredJson(image->profile());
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

std::shared_ptr<const compat::Image> Profiles::Keep(const image::Digest& digest, ImageProfile profile) {
  packed_.Put(digest.hex(), std::make_shared<const std::string>(profile.SerializeAsString()));
  return Index(digest, std::move(profile));
}

std::shared_ptr<const compat::Image> Profiles::Index(const image::Digest& digest, ImageProfile profile) {
  auto image = std::make_shared<const compat::Image>(std::move(profile));
  indexed_.Put(digest.hex(), image);
  return image;
}

std::shared_ptr<const compat::Image> Profiles::Load(const image::Digest& digest, absl::Time deadline) {
  const std::shared_ptr<const std::string> packed = packed_.Find(digest.hex()).value_or(nullptr);
  const bool may_ask = deadline > absl::Now();
  if (may_ask) CountLookup("profile", packed != nullptr);
  if (packed) {
    if (auto image = indexed_.Find(digest.hex())) return *image;
    ImageProfile profile;
    profile.ParseFromString(*packed);
    return Index(digest, std::move(profile));
  }
  if (!may_ask) return nullptr;
  const absl::StatusOr<Json> object = ReadCudaImage(client_.Until(deadline), digest);
  return object.ok() ? Adopt(digest, *object) : nullptr;
}

std::shared_ptr<const compat::Image> Profiles::Adopt(const image::Digest& digest, const Json& cuda_image) {
  absl::StatusOr<ImageProfile> profile = ProfileIn(cuda_image);
  return profile.ok() ? Keep(digest, *std::move(profile)) : nullptr;
}

absl::Status Profiles::Store(const image::Digest& digest, const image::Reference& seen_as, ImageProfile profile) {
  if (ToStoredJson(profile).size() > size_t{1} << 20)
    return absl::OutOfRangeError("its profile is over the limit of 1 MiB");
  // Held pods are judged from memory even if the API server cannot take it now.
  const Json object = CudaImageOf(digest, seen_as, Keep(digest, std::move(profile)));
  stored_cost_ += AsInteger(At(object, "cost"));
  return Within("cannot store its profile",
                client_.Patch(CudaImagePath(digest), kube::PatchType::kApply, object).status());
}

}  // namespace cudagate::webhook

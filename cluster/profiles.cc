#include "cluster/profiles.h"

#include "base/status.h"
#include "cluster/metrics.h"

namespace cudagate::cluster {

void Profiles::Keep(const image::Digest& digest, const std::shared_ptr<const compat::Image>& image) {
  packed_.Put(digest.hex(), std::make_shared<const std::string>(image->profile().SerializeAsString()));
  indexed_.Put(digest.hex(), image);
}

std::shared_ptr<const compat::Image> Profiles::FindInMemory(const image::Digest& digest) {
  const std::shared_ptr<const std::string> packed = packed_.Find(digest.hex()).value_or(nullptr);
  if (!packed) return nullptr;
  if (auto image = indexed_.Find(digest.hex())) return *image;
  ImageProfile profile;
  profile.ParseFromString(*packed);
  auto image = std::make_shared<const compat::Image>(std::move(profile));
  indexed_.Put(digest.hex(), image);
  return image;
}

std::shared_ptr<const compat::Image> Profiles::Load(const image::Digest& digest, absl::Time deadline) {
  std::shared_ptr<const compat::Image> image = FindInMemory(digest);
  CountLookup("profile", image != nullptr);
  if (image || deadline <= absl::Now()) return image;
  return Adopt(digest, ReadCudaImage(client_.Until(deadline), digest).value_or(Json()));
}

std::shared_ptr<const compat::Image> Profiles::Adopt(const image::Digest& digest, const Json& cuda_image) {
  absl::StatusOr<ImageProfile> profile = ProfileIn(cuda_image);
  if (!profile.ok()) return nullptr;
  auto image = std::make_shared<const compat::Image>(*std::move(profile));
  Keep(digest, image);
  return image;
}

absl::Status Profiles::Store(const image::Digest& digest, const image::Reference& seen_as, ImageProfile profile) {
  const auto image = std::make_shared<const compat::Image>(std::move(profile));
  ASSIGN_OR_RETURN(const Json object, CudaImageOf(digest, seen_as, image));
  Keep(digest, image);  // Held pods are judged from memory even if the API server cannot take it now.
  stored_cost_ += AsInteger(At(object, "cost"));
  return Within("cannot store its profile",
                client_.Patch(CudaImagePath(digest), kube::PatchType::kApply, object).status());
}

void Profiles::StoreIfIndex(const image::Resolution& resolution, const image::Reference& seen_as) {
  if (!resolution.IsIndex() || stored_indexes_.Find(resolution.top.hex())) return;
  // A pod waits for this, and can be judged without it.
  const kube::Client client = client_.Until(absl::Now() + absl::Seconds(2));
  absl::Status status;
  if (!StoredManifest::Read(client, resolution.top)) {
    const Json object = CudaImageOfIndex(resolution, seen_as);
    stored_cost_ += AsInteger(At(object, "cost"));
    status = client.Patch(CudaImagePath(resolution.top), kube::PatchType::kApply, object).status();
  }
  NoteError("store an index", status, seen_as.ToString());
  if (status.ok()) stored_indexes_.Put(resolution.top.hex(), true);
}

}  // namespace cudagate::cluster

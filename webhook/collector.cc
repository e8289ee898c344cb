#include "webhook/collector.h"

#include <set>

#include "base/sleep.h"
#include "kube/objects.h"
#include "webhook/metrics.h"
#include "webhook/profiles.h"

namespace cudagate::webhook {
namespace {

constexpr char kLastUsed[] = "cudagate.io/last-used";

struct StoredImage {
  std::string name;
  std::string image;
  absl::Time used;
};

absl::StatusOr<std::vector<StoredImage>> ListStoredImages(const kube::Client& client) {
  std::vector<StoredImage> stored;
  const auto note = [&](const Json& object) {
    const Json& metadata = At(object, "metadata");
    stored.push_back({StringAt(metadata, "name"), StringAt(object, "image"),
                      std::max(kube::TimeOf(At(metadata, "creationTimestamp")),
                               kube::TimeOf(At(metadata, "annotations", kLastUsed)))});
  };
  const JsonShape shape =
      JsonShape::Of({"metadata.name", "metadata.creationTimestamp", "metadata.annotations", "image"});
  RETURN_IF_ERROR(client.List(kube::PathOf(kOwnApi, "cudaimages", ""), note, shape).status());
  return stored;
}

// Their full references, and their digests as a CudaImage would be named.
absl::StatusOr<std::set<std::string>> RunningImages(const kube::Client& client) {
  std::set<std::string> images;
  const auto note = [&](const Json& pod) {
    for (const Json& container : ArrayAt(pod, "spec", "containers")) {
      if (const auto reference = image::Reference::Parse(StringAt(container, "image")); reference.ok())
        images.insert(reference->ToString());
    }
    for (const Json& status : ArrayAt(pod, "status", "containerStatuses")) {
      const std::string& id = StringAt(status, "imageID");
      images.insert("sha256-" + id.substr(id.rfind(':') + 1));
    }
  };
  const JsonShape shape = JsonShape::Of({"spec.containers.image", "status.containerStatuses.imageID"});
  RETURN_IF_ERROR(client.List("/api/v1/pods?fieldSelector=" + UrlEscape("status.phase=Running"), note, shape).status());
  return images;
}

}  // namespace

Collector::Collector(kube::Client client, absl::Duration retention)
    : client_(std::move(client)),
      retention_(retention),
      touched_(10'000, retention / 30),
      thread_([this](const std::stop_token& stop) {
        const absl::Duration period = std::min(retention_ / 2, absl::Hours(6));
        for (absl::Duration pause = std::min(period, absl::Minutes(5)); SleepFor(pause, stop); pause = period) {
          NoteError("collect unused images", Collect());
        }
      }) {}

void Collector::Touch(const image::Digest& digest) {
  if (touched_.Find(digest.hex())) return;
  touched_.Put(digest.hex(), true);
  const Json patch = {{"metadata", {{"annotations", {{kLastUsed, kube::FormatMicroTime(absl::Now())}}}}}};
  const absl::Status status = client_.Patch(CudaImagePath(digest), kube::PatchType::kMerge, patch).status();
  if (!absl::IsNotFound(status)) NoteError("note an image's use", status, digest.ToString());
}

absl::Status Collector::Collect() const {
  ASSIGN_OR_RETURN(std::vector<StoredImage> stored, ListStoredImages(client_));
  std::ranges::sort(stored, std::greater(), &StoredImage::used);
  const absl::Time cutoff = absl::Now() - retention_;
  if (stored.empty() || stored.back().used > cutoff) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::set<std::string> running, RunningImages(client_));
  for (const StoredImage& one : stored) {
    // A running pod keeps only the latest of the images that its tag has named.
    const bool named_by_a_pod = running.erase(one.image) > 0;
    if (one.used > cutoff || named_by_a_pod || running.contains(one.name)) continue;
    RETURN_IF_ERROR(client_.Delete(kube::PathOf(kOwnApi, "cudaimages", "", one.name)));
    serve::LogInfo("deleted an unused profile", {{"image", one.image}, {"name", one.name}});
  }
  return absl::OkStatus();
}

}  // namespace cudagate::webhook

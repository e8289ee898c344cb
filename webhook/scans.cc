#include "webhook/scans.h"

#include <malloc.h>

#include "image/scan.h"
#include "serve/log.h"

namespace cudagate::webhook {
namespace {

// Another registry may serve the same digest well.
std::string FailureKey(const Resolved& source, const image::Digest& digest) {
  return source.reference.ToString() + digest.hex();
}

}  // namespace

absl::Status Scans::Ensure(const std::shared_ptr<const Resolved>& source, const image::Digest& digest) {
  const std::scoped_lock lock(mutex_);
  if (const std::optional<absl::Status> failure = failures_.Find(FailureKey(*source, digest))) return *failure;
  if (under_way_.contains(digest)) return absl::OkStatus();
  if (!loaders_.Add([=, this](const std::stop_token& /*stop*/) { LoadOrScan(source, digest); })) {
    return absl::ResourceExhaustedError("too many images are waiting to be read");
  }
  under_way_.insert(digest);
  return absl::OkStatus();
}

void Scans::LoadOrScan(const std::shared_ptr<const Resolved>& source, const image::Digest& digest) {
  const auto scan = [=, this](const std::stop_token& stop) {
    const absl::Time began = absl::Now();
    const absl::Status status = ScanAndStore(*source, digest, stop);
    static_cast<void>(malloc_trim(0));  // A scan's memory would otherwise stay with its thread.
    const std::string image = source->reference.ToString();
    if (status.ok()) {
      serve::LogInfo(
          "scanned an image",
          {{"image", image}, {"digest", digest.ToString()}, {"took", absl::FormatDuration(absl::Now() - began)}});
    } else {
      serve::LogWarning("cannot read an image", {{"image", image}, {"error", status.message()}});
      failures_.Put(FailureKey(*source, digest), status);
    }
    Finish(digest);
  };
  if (profiles_.Find(digest, absl::InfiniteFuture()) || !scanners_.Add(scan)) Finish(digest);
}

absl::Status Scans::ScanAndStore(const Resolved& source, const image::Digest& digest, const std::stop_token& stop) {
  // By digest, since the tag may move on. Reading the top finds the credential that works.
  image::Reference pinned = source.reference;
  pinned.digest = digest;
  image::Registry registry(pinned,
                           {.credentials = source.credentials, .plain_http = plain_http_registries_, .stop = stop});
  RETURN_IF_ERROR(registry.ReadTop().status());
  ASSIGN_OR_RETURN(const image::Content content, image::OpenVariant(registry, digest));
  ASSIGN_OR_RETURN(ImageProfile profile, image::Scan(content, {.stop = stop}));
  return profiles_.Store(digest, source.reference, std::move(profile));
}

void Scans::Finish(const image::Digest& digest) {
  const std::scoped_lock lock(mutex_);
  under_way_.erase(digest);
}

}  // namespace cudagate::webhook

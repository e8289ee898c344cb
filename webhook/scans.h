// Scans images in the background, each digest once at a time, and stores their profiles. Thread-safe.
#pragma once

#include <mutex>
#include <set>

#include "serve/work_queue.h"
#include "webhook/profiles.h"
#include "webhook/resolver.h"

namespace cudagate::webhook {

class Scans {
 public:
  // `profiles` must outlive it.
  Scans(Profiles& profiles, Strings plain_http_registries)
      : profiles_(profiles), plain_http_registries_(std::move(plain_http_registries)) {}

  // Sees to it that the profile gets into memory, from the store or by a scan. Returns at once, with the error of
  // a recent attempt if there was one.
  absl::Status Ensure(const std::shared_ptr<const Resolved>& source, const image::Digest& digest);

 private:
  void LoadOrScan(const std::shared_ptr<const Resolved>& source, const image::Digest& digest);
  absl::Status ScanAndStore(const Resolved& source, const image::Digest& digest, const std::stop_token& stop);
  void Finish(const image::Digest& digest);

  Profiles& profiles_;
  const Strings plain_http_registries_;
  Cache<absl::Status> failures_{1000, absl::Minutes(1)};
  std::mutex mutex_;  // Guards under_way_.
  std::set<image::Digest> under_way_;
  serve::WorkQueue scanners_{3};
  serve::WorkQueue loaders_{4};  // Apart, so that a stored profile never waits behind a scan.
};

}  // namespace cudagate::webhook

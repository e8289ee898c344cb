#include "inspector/scans.h"

#include <malloc.h>

#include "base/sleep.h"
#include "cluster/metrics.h"
#include "image/profile/attachment.h"
#include "image/profile/scan.h"
#include "inspector/scan_record.h"

namespace cudagate::inspector {
namespace {

constexpr int kMostUnfinishedScans = 3;
// An image that is past a limit will be so again.
constexpr absl::Duration kLimitRememberedFor = absl::Hours(6);
constexpr absl::Duration kRetriedAfter = absl::Seconds(5);
// The scan waits for these requests.
constexpr absl::Duration kAttachedTimeout = absl::Seconds(5);

absl::Status TooManyScans() { return absl::ResourceExhaustedError("too many images are waiting to be read"); }

}  // namespace

absl::Status Scans::Ensure(const std::shared_ptr<const cluster::Resolved>& source, const image::Digest& digest,
                           const std::string& name_space, Wanted wanted) {
  const Job job{source, digest, name_space, wanted};
  const std::scoped_lock lock(mutex_);
  if (const std::optional<absl::Status> failure = failures_.Find(job.FailureKey())) return *failure;
  if (under_way_.contains(job.Key())) return absl::OkStatus();
  if (!loaders_.Add(std::bind_front(&Scans::LoadOrScan, this, job))) return TooManyScans();
  under_way_.insert(job.Key());
  return absl::OkStatus();
}

void Scans::LoadOrScan(const Job& job, const std::stop_token& stop) {
  const absl::StatusOr<Json> stored = cluster::ReadCudaImage(client_, job.digest);
  cluster::NoteError("read a profile", stored.status(), job.digest.ToString());
  // While the API server is away, a scan could not be stored either. The pod's next turn asks again.
  if (!stored.ok()) SleepFor(absl::Seconds(1), stop);
  const std::shared_ptr<const compat::Image> known = stored.ok() ? profiles_.Adopt(job.digest, *stored) : nullptr;
  if (!stored.ok() || (known && !known->IsOutdated())) {
    Finish(job, absl::OkStatus());
    return;
  }
  const int64_t unfinished = UnfinishedScans(*stored);
  const auto fetch_or_scan = [=, this](const std::stop_token& own_stop) {
    const absl::StatusOr<bool> taken = TakeAttached(job, own_stop);
    if (!taken.ok()) {
      serve::LogWarning("cannot use an attached profile",
                        {{"image", job.resolved->reference.ToString()}, {"error", taken.status().message()}});
    }
    if (taken.value_or(false)) {
      Finish(job, absl::OkStatus());
    } else {
      QueueScan(job, unfinished);
    }
  };
  const bool may_be_attached = uses_attached_ && !known && job.wanted == Wanted::kAnyProfile;
  if (!may_be_attached || !fetchers_.Add(fetch_or_scan, job.name_space)) QueueScan(job, unfinished);
}

absl::StatusOr<bool> Scans::TakeAttached(const Job& job, const std::stop_token& stop) {
  const cluster::ProfileKey key(job.digest, job.resolved->source);
  ASSIGN_OR_RETURN(const Json stored, cluster::ReadCudaImage(client_, key));
  if (profiles_.Adopt(key, stored)) return true;
  image::RegistryOptions options = job.resolved->registry->options();
  options.document_timeout = kAttachedTimeout;
  options.stop = stop;
  image::Registry registry(job.Pinned(), std::move(options));
  RETURN_IF_ERROR(registry.Identify().status());
  ASSIGN_OR_RETURN(std::optional<ImageProfile> profile, image::FetchAttachedProfile(registry, job.digest));
  if (!profile) return false;
  RETURN_IF_ERROR(profiles_.Store(key, job.resolved->reference, *std::move(profile)));
  serve::LogInfo("took an attached profile",
                 {{"image", job.resolved->reference.ToString()}, {"digest", job.digest.ToString()}});
  return true;
}

void Scans::QueueScan(const Job& job, int64_t unfinished) {
  serve::WorkQueue& queue = unfinished == kMostUnfinishedScans - 1 ? suspects_ : scanners_;
  if (unfinished >= kMostUnfinishedScans) {
    Finish(job, absl::InternalError(absl::StrCat("the inspector died ", unfinished,
                                                 " times while reading it; delete its CudaImage to try again")));
  } else if (!queue.Add(std::bind_front(&Scans::Scan, this, job), job.name_space)) {
    Finish(job, TooManyScans());
  }
}

void Scans::Scan(const Job& job, const std::stop_token& stop) {
  const std::string image = job.resolved->reference.ToString();
  cluster::NoteError("record a scan", BeginScan(client_, job.digest, job.resolved->reference), image);
  const absl::Time began = absl::Now();
  const absl::Status status = ScanAndStore(job, stop);
  const absl::Duration took = absl::Now() - began;
  static_cast<void>(malloc_trim(0));  // A scan's memory would otherwise stay with its thread.
  cluster::OwnMetrics().Observe(cluster::kScanSeconds, {{"result", status.ok() ? "read" : "unreadable"}}, took);
  if (status.ok()) {
    serve::LogInfo("scanned an image",
                   {{"image", image}, {"digest", job.digest.ToString()}, {"took", absl::FormatDuration(took)}});
  } else {
    serve::LogWarning("cannot read an image", {{"image", image}, {"error", status.message()}});
    cluster::NoteError("record a scan", AbandonScan(client_, job.digest, job.resolved->reference), image);
  }
  Finish(job, status);
}

absl::Status Scans::ScanAndStore(const Job& job, const std::stop_token& stop) {
  // Its index may have been deleted with its profile.
  profiles_.StoreIfIndex(job.resolved->resolution, job.resolved->reference);
  image::RegistryOptions options = job.resolved->registry->options();
  options.blob_deadline = absl::Now() + time_limit_;
  options.stop = stop;
  image::Registry registry(job.Pinned(), std::move(options));
  RETURN_IF_ERROR(registry.Identify().status());
  ASSIGN_OR_RETURN(const image::Content content, image::OpenVariant(registry, job.digest));
  RegistryLayers cache(layers_, registry, job.resolved->source.registry);
  const auto count = [](int64_t bytes) {
    cluster::OwnMetrics().Count(cluster::kScanBytes, {}, static_cast<double>(bytes));
  };
  ASSIGN_OR_RETURN(
      ImageProfile profile,
      image::Scan(content, {.time_limit = time_limit_, .stop = stop, .cache = &cache, .on_download = count}));
  return profiles_.Store(job.digest, job.resolved->reference, std::move(profile));
}

void Scans::Finish(const Job& job, const absl::Status& result) {
  const absl::Status status = outages_.Note(job.FailureKey(), result);
  if (HasMark(status, cluster::kWorthRetrying)) {
    failures_.Put(job.FailureKey(), status, kRetriedAfter);
  } else if (absl::IsOutOfRange(status)) {
    failures_.Put(job.FailureKey(), status, kLimitRememberedFor);
  } else if (!status.ok()) {
    failures_.Put(job.FailureKey(), status);
  }
  const std::scoped_lock lock(mutex_);
  under_way_.erase(job.Key());
}

}  // namespace cudagate::inspector

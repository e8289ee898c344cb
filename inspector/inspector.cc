#include "inspector/inspector.h"

#include "base/sleep.h"
#include "cluster/metrics.h"

namespace cudagate::webhook {
namespace {

constexpr absl::Duration kLeaseDuration = absl::Seconds(15);
constexpr absl::Time kNever = absl::InfiniteFuture();

absl::Time ClaimDeadline() { return absl::Now() + absl::Seconds(2); }

}  // namespace

Inspector::Inspector(const kube::Client& client, Settings settings, const InspectorSettings& own, std::string identity)
    : cluster_(client, std::move(settings)),
      scans_(client, cluster_.profiles(), cluster_.settings().registries.access, own),
      settler_(cluster_, own),
      identity_(std::move(identity)),
      pods_(client, PendingPods(),
            {[this](const std::string& key, const Json& object) {
               Track(key, cluster_.ParsePod(object, StringAt(object, "metadata", "namespace"), ClaimDeadline()));
             },
             [this](const std::string& key) { Untrack(key); }, NoteWatchError},
            PodFields()),
      jobs_(client, "/apis/batch/v1/jobs", WorkloadHandlers("Job"), WorkloadFields()),
      cron_jobs_(client, "/apis/batch/v1/cronjobs", WorkloadHandlers("CronJob"), WorkloadFields()),
      loop_([this](const std::stop_token& stop) {
        for (; SleepFor(absl::Milliseconds(100), stop); pulse_.Beat()) {
          if (cluster_.IsSynced()) Advance();
        }
      }),
      lease_keeper_([this](const std::stop_token& stop) { KeepLease(stop); }) {}

kube::WatchHandlers Inspector::WorkloadHandlers(const std::string& kind) {
  const auto untrack = [this, kind](const std::string& key) { Untrack(absl::StrCat(kind, " ", key)); };
  const auto track = [=, this](const std::string& key, Json object) {
    if (kind == "Job" && At(object, "spec", "suspend") != true) {
      untrack(key);
      return;
    }
    object.update({{"apiVersion", "batch/v1"}, {"kind", kind}});  // The items of a list lack them.
    Track(absl::StrCat(kind, " ", key),
          cluster_.ParseWorkload(object, StringAt(object, "metadata", "namespace"), ClaimDeadline()));
  };
  return {track, untrack, NoteWatchError};
}

void Inspector::Track(const std::string& key, Pod pod) {
  const std::scoped_lock lock(mutex_);
  if (!pod.IsHeld() && pod.containers.empty()) {
    tracked_.erase(key);
    return;
  }
  // A held pod is judged anew whenever it changes; any other is reported on once for each set of images.
  Tracked& known = tracked_[key];
  if (pod.IsHeld() || !known.pod || known.pod->ref.uid != pod.ref.uid || !known.pod->HasImagesOf(pod)) {
    known = {std::make_shared<const Pod>(std::move(pod))};
  } else if (known.pod->IsHeld()) {
    known = {std::make_shared<const Pod>(std::move(pod)), kNever};
  }
}

void Inspector::Untrack(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = tracked_.find(key);
  if (known == tracked_.end()) return;
  // A pod that was not held may start before its image is read. It still gets its warnings.
  known->second.pending = false;
  if (known->second.pod->IsHeld() || known->second.not_before == kNever) tracked_.erase(known);
}

void Inspector::Advance() {
  const absl::Time now = absl::Now();
  double held = 0;
  absl::Time oldest = now;
  const std::scoped_lock lock(mutex_);
  for (auto& [key, tracked] : tracked_) {
    const std::shared_ptr<const Pod>& pod = tracked.pod;
    if (pod->IsHeld()) {
      ++held;
      oldest = std::min(oldest, pod->created);
    }
    const std::optional<ImageStates> images = tracked.not_before > now ? std::nullopt : SettledImages(tracked, now);
    if (!images) continue;
    const auto settle = [this, key = key, pod, images = *images](const std::stop_token& /*stop*/) {
      const absl::Time next = settler_.Settle(pod, images);
      const std::scoped_lock relock(mutex_);
      const auto known = tracked_.find(key);
      if (known == tracked_.end() || known->second.pod != pod) return;
      known->second.not_before = next;
      if (!known->second.pending) tracked_.erase(known);
    };
    if (writers_.Add(settle, pod->ref.name_space)) tracked.not_before = kNever;
  }
  OwnMetrics().Set(kHeldPods, {}, held);
  OwnMetrics().Set(kLongestHold, {}, absl::ToDoubleSeconds(now - oldest));
}

std::optional<ImageStates> Inspector::SettledImages(const Tracked& tracked, absl::Time now) {
  const Pod& pod = *tracked.pod;
  const compat::Mode mode = cluster_.ModeOf(pod);
  if (mode == compat::Mode::kOff) return ImageStates(pod.containers.size());
  const bool may_wait = !pod.IsHeld() || (mode == compat::Mode::kEnforce && now < settler_.Deadline(pod));
  const auto look_up = [&](absl::Duration max_age) -> std::optional<ImageStates> {
    ImageStates images = cluster_.ImagesOf(pod, max_age, absl::InfinitePast());
    for (ImageState& image : images) {
      for (const image::Digest& digest : image.unscanned)
        image.problem.Update(scans_.Ensure(image.resolved, digest, pod.ref.name_space));
    }
    const auto awaited = [](const ImageState& image) { return image.IsOpen() && image.problem.ok(); };
    if (may_wait && std::ranges::any_of(images, awaited)) return std::nullopt;
    return images;
  };
  // The registry is asked whether the tag has moved since the pod came only when nothing else is missing, so that a
  // stream of pods during a scan costs no requests.
  const std::optional<ImageStates> images = look_up(kFreshFor);
  const absl::Duration since_seen = now - tracked.seen + kPushGrace;
  return images && since_seen < kFreshFor ? look_up(since_seen) : images;
}

void Inspector::KeepLease(const std::stop_token& stop) {
  const kube::Lease& lease = cluster_.settings().lease;
  do {
    // The Lease promises that held pods will be seen to, so it lapses if the loop hangs or sees no pods.
    if (!cluster_.IsSynced() || !pods_.IsCurrent() || !pulse_.BeatWithin(kLeaseDuration)) continue;
    const absl::Status status = lease.Renew(cluster_.client(), identity_, kLeaseDuration);
    NoteError("renew the Lease", status);
    if (status.ok()) lease_taken_ = true;
  } while (SleepFor(lease_taken_ ? kLeaseDuration / 5 : absl::Milliseconds(500), stop));
  NoteError("release the Lease", lease.Release(cluster_.client().Until(absl::Now() + absl::Seconds(2)), identity_));
}

}  // namespace cudagate::webhook

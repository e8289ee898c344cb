#include "inspector/inspector.h"

#include "base/sleep.h"
#include "cluster/metrics.h"

namespace cudagate::inspector {
namespace {

constexpr absl::Duration kLeaseDuration = absl::Seconds(15);

absl::Time ClaimDeadline() { return absl::Now() + absl::Seconds(2); }

}  // namespace

Inspector::Inspector(const kube::Client& client, policy::Settings settings, const policy::InspectorSettings& own,
                     std::string identity, const Clock& clock)
    : view_(client, std::move(settings), clock),
      scans_(client, view_.profiles, view_.settings.registries.access, own, clock),
      settler_(view_, own),
      identity_(std::move(identity)),
      pods_(client, policy::PendingPods(),
            {[this](const std::string& key, const Json& object) {
               Track(key, view_.reader.ReadPod(object, StringAt(object, "metadata", "namespace"), ClaimDeadline()));
             },
             [this](const std::string& key) { Untrack(key); }, cluster::NoteWatchError},
            policy::PodFields()),
      jobs_(client, "/apis/batch/v1/jobs", WorkloadHandlers("Job"), policy::WorkloadFields()),
      cron_jobs_(client, "/apis/batch/v1/cronjobs", WorkloadHandlers("CronJob"), policy::WorkloadFields()),
      loop_([this](const std::stop_token& stop) {
        for (; SleepFor(absl::Milliseconds(100), stop); pulse_.Beat()) {
          if (view_.IsSynced()) Advance();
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
          view_.reader.ReadWorkload(object, StringAt(object, "metadata", "namespace"), ClaimDeadline()));
  };
  return {track, untrack, cluster::NoteWatchError};
}

void Inspector::Track(const std::string& key, policy::Pod pod) {
  const std::scoped_lock lock(mutex_);
  if (!pod.IsHeld() && pod.containers.empty()) {
    tracked_.erase(key);
    return;
  }
  // A held pod is judged anew whenever it changes; any other is reported on once for each set of images.
  Tracked& known = tracked_[key];
  if (pod.IsHeld() || !known.pod || known.pod->ref.uid != pod.ref.uid || !known.pod->HasImagesOf(pod)) {
    const absl::Time now = view_.clock.Now();
    known = {.pod = std::make_shared<const policy::Pod>(std::move(pod)), .seen = now, .not_before = now};
  } else if (known.pod->IsHeld()) {
    known = {.pod = std::make_shared<const policy::Pod>(std::move(pod)), .state = Tracked::State::kSettled};
  }
}

void Inspector::Untrack(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = tracked_.find(key);
  if (known == tracked_.end()) return;
  // A pod that was not held may start before its image is read. It still gets its warnings.
  known->second.pending = false;
  if (known->second.pod->IsHeld() || known->second.state != Tracked::State::kWaiting) tracked_.erase(known);
}

void Inspector::Advance() {
  const absl::Time now = view_.clock.Now();
  double held = 0;
  absl::Time oldest = now;
  const std::scoped_lock lock(mutex_);
  for (auto& [key, tracked] : tracked_) {
    const std::shared_ptr<const policy::Pod>& pod = tracked.pod;
    if (pod->IsHeld()) {
      ++held;
      oldest = std::min(oldest, pod->created);
    }
    if (tracked.state != Tracked::State::kWaiting || now < tracked.not_before) continue;
    const std::optional<cluster::ImageStates> images = SettledImages(tracked, now);
    if (!images) continue;
    const auto settle = [this, key = key, pod, images = *images](const std::stop_token& /*stop*/) {
      Settle(key, pod, images);
    };
    if (writers_.Add(settle, pod->ref.name_space)) tracked.state = Tracked::State::kSettling;
  }
  cluster::OwnMetrics().Set(cluster::kHeldPods, {}, held);
  cluster::OwnMetrics().Set(cluster::kLongestHold, {}, absl::ToDoubleSeconds(now - oldest));
}

void Inspector::Settle(const std::string& key, const std::shared_ptr<const policy::Pod>& pod,
                       const cluster::ImageStates& images) {
  const std::optional<absl::Time> again = settler_.Settle(pod, images);
  const std::scoped_lock lock(mutex_);
  const auto known = tracked_.find(key);
  if (known == tracked_.end() || known->second.pod != pod) return;
  known->second.state = again ? Tracked::State::kWaiting : Tracked::State::kSettled;
  if (again) known->second.not_before = *again;
  if (!known->second.pending) tracked_.erase(known);
}

std::optional<cluster::ImageStates> Inspector::SettledImages(const Tracked& tracked, absl::Time now) {
  const policy::Pod& pod = *tracked.pod;
  const compat::Mode mode = view_.modes.OfPod(pod);
  if (mode == compat::Mode::kOff) return cluster::ImageStates(pod.containers.size());
  const bool may_wait = !pod.IsHeld() || (mode == compat::Mode::kEnforce && now < settler_.Deadline(pod));
  const auto look_up = [&](absl::Duration max_age) -> std::optional<cluster::ImageStates> {
    cluster::ImageStates images = view_.catalog.Peek(pod, max_age);
    bool is_read_again = false;
    for (cluster::ImageState& image : images) {
      for (const image::Digest& digest : image.outdated)
        is_read_again |= scans_.Ensure(image.resolved, digest, pod.ref.name_space).ok();
      for (const image::Digest& digest : image.unscanned)
        image.problem.Update(scans_.Ensure(image.resolved, digest, pod.ref.name_space));
    }
    const auto awaited = [](const cluster::ImageState& image) { return image.IsOpen() && image.problem.ok(); };
    if (may_wait && std::ranges::any_of(images, awaited)) return std::nullopt;
    if (may_wait && is_read_again && pod.IsHeld() && view_.decider.DecideOn(pod, images).DeniesByOutdatedProfile())
      return std::nullopt;
    return images;
  };
  // The registry is asked whether the tag has moved since the pod came only when nothing else is missing, so that a
  // stream of pods during a scan costs no requests.
  const std::optional<cluster::ImageStates> images = look_up(cluster::kFreshFor);
  const absl::Duration since_seen = now - tracked.seen + cluster::kPushGrace;
  return images && since_seen < cluster::kFreshFor ? look_up(since_seen) : images;
}

void Inspector::KeepLease(const std::stop_token& stop) {
  const kube::Lease& lease = view_.settings.lease;
  do {
    // The Lease promises that held pods will be seen to, so it lapses if the loop hangs or sees no pods.
    if (!view_.IsSynced() || !pods_.IsCurrent() || !pulse_.BeatWithin(kLeaseDuration)) continue;
    const absl::Status status = lease.Renew(view_.client, identity_, view_.clock.Now(), kLeaseDuration);
    cluster::NoteError("renew the Lease", status);
    if (status.ok()) lease_taken_ = true;
  } while (SleepFor(lease_taken_ ? kLeaseDuration / 5 : absl::Milliseconds(500), stop));
  cluster::NoteError("release the Lease", lease.Release(view_.client.Until(absl::Now() + absl::Seconds(2)), identity_));
}

}  // namespace cudagate::inspector

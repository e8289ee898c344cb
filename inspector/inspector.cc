#include "inspector/inspector.h"

#include "base/sleep.h"
#include "cluster/metrics.h"

namespace cudagate::inspector {
namespace {

constexpr absl::Duration kLeaseDuration = absl::Seconds(15);
// How long a pod waits for anything but the first reading of an image. With its release, that is under 30 seconds.
constexpr absl::Duration kShortWait = absl::Seconds(25);
// How often a pod without a node is judged again, since the nodes that fit it may have gone.
constexpr absl::Duration kRepeatAfter = absl::Seconds(30);

absl::Time ClaimDeadline() { return absl::Now() + absl::Seconds(2); }

}  // namespace

Inspector::Inspector(const kube::Client& client, policy::Settings settings, const policy::InspectorSettings& own,
                     std::string identity, const Clock& clock)
    : view_(client, std::move(settings), clock),
      scans_(client, view_.profiles, view_.settings, own, clock),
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
  const absl::Time now = view_.clock.Now();
  const bool unscheduled = pod.ref.kind == "Pod" && pod.CanBeSteered();
  if (pod.IsHeld() || !known.pod || known.pod->ref.uid != pod.ref.uid || !known.pod->HasImagesOf(pod)) {
    const Visit visit{now, DeadlineFrom(now, pod)};
    known = {.pod = std::make_shared<const policy::Pod>(std::move(pod)), .visit = visit, .not_before = now};
  } else if (known.pod->IsHeld()) {
    known = {.pod = std::make_shared<const policy::Pod>(std::move(pod)),
             .visit = {.is_repeat = true},
             .not_before = now + kRepeatAfter};
  }
  known.unscheduled = unscheduled;
}

absl::Time Inspector::DeadlineFrom(absl::Time now, const policy::Pod& pod) const {
  return std::min(now + kShortWait, pod.IsHeld() ? pod.created + view_.settings.max_hold : absl::InfiniteFuture());
}

void Inspector::Untrack(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = tracked_.find(key);
  if (known == tracked_.end()) return;
  // A pod that was not held may start before its image is read. It still gets its warnings.
  known->second.pending = false;
  if (known->second.pod->IsHeld() || known->second.visit.is_repeat || known->second.state == Tracked::State::kSettled)
    tracked_.erase(known);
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
    if (tracked.visit.is_repeat && !tracked.unscheduled) continue;
    const std::optional<cluster::ImageStates> images = SettledImages(tracked, now);
    if (!images && tracked.visit.is_repeat) tracked.not_before = now + absl::Seconds(1);
    if (!images) continue;
    const auto settle = [this, key = key, pod, images = *images,
                         visit = tracked.visit](const std::stop_token& /*stop*/) { Settle(key, pod, images, visit); };
    if (writers_.Add(settle, pod->ref.name_space)) tracked.state = Tracked::State::kSettling;
  }
  cluster::OwnMetrics().Set(cluster::kHeldPods, {}, held);
  cluster::OwnMetrics().Set(cluster::kLongestHold, {}, absl::ToDoubleSeconds(now - oldest));
}

void Inspector::Settle(const std::string& key, const std::shared_ptr<const policy::Pod>& pod,
                       const cluster::ImageStates& images, const Visit& visit) {
  const std::optional<absl::Time> again = settler_.Settle(pod, images, visit);
  const std::scoped_lock lock(mutex_);
  const auto known = tracked_.find(key);
  if (known == tracked_.end() || known->second.pod != pod) return;
  Tracked& tracked = known->second;
  if (!again && !tracked.pending) {
    tracked_.erase(known);
    return;
  }
  tracked.state = again || !pod->IsHeld() ? Tracked::State::kWaiting : Tracked::State::kSettled;
  tracked.not_before = again.value_or(view_.clock.Now() + kRepeatAfter);
  tracked.visit.is_repeat |= !again;
}

std::optional<cluster::ImageStates> Inspector::SettledImages(Tracked& tracked, absl::Time now) {
  const policy::Pod& pod = *tracked.pod;
  const compat::Mode mode = view_.modes.OfPod(pod);
  const bool needs_no_image =
      mode == compat::Mode::kOff || (pod.IsHeld() && mode == compat::Mode::kEnforce && !pod.annotation_errors.empty());
  if (needs_no_image) return cluster::ImageStates(pod.containers.size());
  cluster::ImageStates images = view_.catalog.Lookup(pod, {}, std::nullopt);
  const bool rests_on_attached = std::ranges::any_of(images, &cluster::ImageState::RestsOnAttached);
  const bool awaits_own_reading = rests_on_attached && view_.decider.DecideOn(pod, images).awaits_own_reading;
  bool awaits_reading = false;
  bool awaits_tag = false;
  bool is_read_again = false;
  for (size_t i = 0; i < images.size(); ++i) {
    cluster::ImageState& image = images[i];
    const auto ensure = [&](const image::Digest& digest, Scans::Wanted wanted) {
      return scans_.Ensure(image.resolved, digest, pod.ref.name_space, wanted);
    };
    for (const image::Digest& digest : image.outdated) is_read_again |= ensure(digest, Scans::Wanted::kOwnProfile).ok();
    for (const image::Digest& digest : image.unscanned)
      image.problem.Update(ensure(digest, Scans::Wanted::kAnyProfile));
    const bool is_doubted = awaits_own_reading && image.RestsOnAttached();
    for (const image::Digest& digest : image.attached) {
      if (is_doubted) image.problem.Update(ensure(digest, Scans::Wanted::kOwnProfile));
    }
    const bool is_hopeless = !image.problem.ok() && !HasMark(image.problem, cluster::kWorthRetrying);
    if (!(image.IsOpen() || is_doubted) || is_hopeless) continue;
    (!image.resolved && settler_.HasRead(pod.containers[i].image) ? awaits_tag : awaits_reading) = true;
  }
  // A later scanner may find that the pod can run after all.
  awaits_reading |= is_read_again && pod.IsHeld() && view_.decider.DecideOn(pod, images).decision->Denies();
  if (awaits_reading || tracked.visit.is_repeat) tracked.visit.deadline = DeadlineFrom(now, pod);
  if (pod.IsHeld() && mode != compat::Mode::kEnforce) tracked.visit.deadline = now;
  if ((awaits_reading || awaits_tag) && now < tracked.visit.deadline) return std::nullopt;
  return images;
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

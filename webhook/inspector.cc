#include "webhook/inspector.h"

#include "base/sleep.h"
#include "serve/log.h"
#include "webhook/pod_actions.h"

namespace cudagate::webhook {
namespace {

constexpr absl::Duration kLeaseDuration = absl::Seconds(15);
constexpr absl::Time kNever = absl::InfiniteFuture();

// When to try again after `status`.
absl::Time RetryTime(const Pod& pod, const absl::Status& status) {
  if (status.ok() || absl::IsNotFound(status)) return kNever;
  // After a conflict, the watch brings the newer pod.
  if (!absl::IsAborted(status))
    serve::LogWarning("cannot update a held pod; retrying", {{"pod", pod.DisplayName()}, {"error", status.message()}});
  return absl::Now() + absl::Seconds(2);
}

}  // namespace

Inspector::Inspector(const kube::Client& client, Settings settings, std::string identity)
    : cluster_(client, std::move(settings)),
      scans_(cluster_.profiles(), cluster_.settings().plain_http_registries),
      identity_(std::move(identity)),
      pods_(client, PendingPods(),
            {[this](const std::string& key, const Json& object) { Track(key, object); },
             [this](const std::string& key) { Untrack(key); }, LogWatchError}),
      loop_([this](const std::stop_token& stop) {
        for (; SleepFor(absl::Milliseconds(100), stop); pulse_.Beat()) {
          if (cluster_.IsSynced()) Advance();
        }
      }),
      lease_keeper_([this](const std::stop_token& stop) { KeepLease(stop); }) {}

void Inspector::Track(const std::string& key, const Json& object) {
  auto pod =
      std::make_shared<const Pod>(Pod::Parse(object, StringAt(object, "metadata", "namespace"), cluster_.settings()));
  const std::scoped_lock lock(mutex_);
  if (!pod->IsHeld() && pod->containers.empty()) {
    tracked_.erase(key);
    return;
  }
  // A held pod is judged anew whenever it changes; any other is reported on once.
  const auto known = tracked_.find(key);
  if (pod->IsHeld() || known == tracked_.end() || known->second.pod->ref.uid != pod->ref.uid) {
    tracked_[key] = {std::move(pod)};
  } else if (known->second.pod->IsHeld()) {
    known->second = {std::move(pod), kNever};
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
  const std::scoped_lock lock(mutex_);
  for (auto& [key, tracked] : tracked_) {
    if (tracked.not_before > now) continue;
    const std::shared_ptr<const Pod> pod = tracked.pod;
    ImageStates images(pod->containers.size());
    if (cluster_.ModeOf(*pod) != compat::Mode::kOff) {
      images = cluster_.ImagesOf(*pod, std::min(kFreshFor, now - tracked.seen + kPushGrace), absl::InfinitePast());
      const bool worth_holding = cluster_.ModeOf(*pod) == compat::Mode::kEnforce && now < Deadline(*pod);
      if (!ImagesAreSettled(images) && (worth_holding || !pod->IsHeld())) continue;
    }
    const auto settle = [this, key = key, pod, images](const std::stop_token& /*stop*/) {
      const absl::Time next = Settle(*pod, images);
      const std::scoped_lock relock(mutex_);
      const auto known = tracked_.find(key);
      if (known == tracked_.end() || known->second.pod != pod) return;
      known->second.not_before = next;
      if (!known->second.pending) tracked_.erase(known);
    };
    if (writers_.Add(settle)) tracked.not_before = kNever;
  }
}

bool Inspector::ImagesAreSettled(ImageStates& images) {
  bool settled = true;
  for (ImageState& image : images) {
    for (const image::Digest& digest : image.unscanned) image.problem.Update(scans_.Ensure(image.resolved, digest));
    settled &= !image.IsOpen() || !image.problem.ok();
  }
  return settled;
}

absl::Time Inspector::Settle(const Pod& pod, const ImageStates& images) {
  const kube::Client& client = cluster_.client();
  const Decision decision = cluster_.ModeOf(pod) == compat::Mode::kOff ? Decision() : cluster_.DecideOn(pod, images);
  if (!pod.IsHeld()) {
    Report(pod, images, decision);
    return kNever;
  }
  const bool overdue = absl::Now() >= Deadline(pod);
  if (decision.Denies()) {
    const absl::StatusOr<bool> may_fail = ClaimFailure(client, pod, images, decision.denial);
    const absl::Status failed = may_fail.value_or(false) ? FailPod(client, pod, decision.denial) : may_fail.status();
    if (failed.ok() && *may_fail) return kNever;
    if (!overdue && !failed.ok()) return RetryTime(pod, failed);
    if (!overdue) {
      PostOn(client, pod.ref, kWarned, decision.denial);
      // Now and then, in case a node that fits has come.
      return std::min(Deadline(pod), absl::Now() + kFreshFor);
    }
  }
  absl::Status released = ReleasePod(client, pod, decision.steering);
  // Another policy may forbid our affinity. The binding check is still ahead.
  if (!released.ok() && !absl::IsAborted(released) && overdue) released = ReleasePod(client, pod, {});
  if (released.ok()) Report(pod, images, decision);
  return RetryTime(pod, released);
}

void Inspector::Report(const Pod& pod, const ImageStates& images, const Decision& decision) const {
  const kube::Client& client = cluster_.client();
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images[i].IsOpen()) continue;
    const std::string why = images[i].problem.ok() ? absl::StrCat("it was not read within ",
                                                                  absl::FormatDuration(cluster_.settings().max_hold))
                                                   : absl::StrCat("it cannot be read: ", images[i].problem.message());
    PostOn(
        client, pod.ref, kUnchecked,
        absl::StrCat("container ", Quoted(pod.containers[i].spec.name), ": the image was not checked, because ", why));
  }
  if (decision.Denies()) PostOn(client, pod.ref, kWarned, decision.denial);
  for (const std::string& warning : decision.warnings) PostOn(client, pod.ref, kWarned, warning);
  if (pod.IsHeld() && !decision.steering_cause.empty())
    PostOn(client, pod.ref, kSteered, "kept off some nodes: " + decision.steering_cause);
}

void Inspector::KeepLease(const std::stop_token& stop) {
  const kube::Lease& lease = cluster_.settings().lease;
  do {
    // The Lease promises that held pods will be seen to, so it lapses if the loop hangs.
    if (!cluster_.IsSynced() || !pods_.synced() || !pulse_.BeatWithin(kLeaseDuration)) continue;
    const absl::Status status = lease.Renew(cluster_.client(), identity_, kLeaseDuration);
    if (!status.ok()) serve::LogWarning("cannot renew the Lease", {{"error", status.message()}});
    if (status.ok()) lease_taken_ = true;
  } while (SleepFor(lease_taken_ ? kLeaseDuration / 5 : absl::Milliseconds(500), stop));
  const absl::Status status = lease.Release(cluster_.client().Until(absl::Now() + absl::Seconds(2)), identity_);
  if (!status.ok()) serve::LogWarning("cannot release the Lease", {{"error", status.message()}});
}

}  // namespace cudagate::webhook

#include "inspector/settler.h"

#include "cluster/metrics.h"
#include "cluster/pod_actions.h"

namespace cudagate::webhook {
namespace {

// When to try again after `status`.
absl::Time RetryTime(const Pod& pod, const absl::Status& status) {
  if (status.ok() || absl::IsNotFound(status)) return absl::InfiniteFuture();
  // After a conflict, the watch brings the newer pod.
  if (!absl::IsAborted(status)) NoteError("update a held pod", status, pod.DisplayName());
  return absl::Now() + absl::Seconds(2);
}

void CountRelease(const ImageStates& images, const Decision& decision, bool fleet_is_current) {
  if (decision.Denies() && !fleet_is_current) {
    CountUnjudged(FailOpen::kStaleFleet);
    return;
  }
  CountVerdict(images, decision);
  const auto open = std::ranges::find_if(images, &ImageState::IsOpen);
  if (open != images.end()) CountFailOpen(open->problem.ok() ? FailOpen::kHoldExpired : FailOpen::kUnreadable);
  if (decision.Denies()) CountFailOpen(FailOpen::kRoundSpent);
}

}  // namespace

absl::Time Settler::Settle(const std::shared_ptr<const Pod>& pod, const ImageStates& images) {
  const std::shared_ptr<const Decision> decision =
      cluster_.ModeOf(*pod) == compat::Mode::kOff ? std::make_shared<Decision>() : cluster_.DecideOn(*pod, images);
  if (pod->IsHeld()) {
    if (const std::optional<absl::Time> next = decision->Denies() ? Reject(*pod, images, *decision) : std::nullopt)
      return *next;
    absl::Status released = ReleasePod(pod_writer_, *pod, decision->steering);
    // Another policy may forbid our affinity. The binding check is still ahead.
    if (!released.ok() && !absl::IsAborted(released) && absl::Now() >= Deadline(*pod))
      released = ReleasePod(pod_writer_, *pod, {});
    if (!released.ok()) return RetryTime(*pod, released);
    CountRelease(images, *decision, cluster_.IsCurrent());
  }
  reporters_.Add([=, this](const std::stop_token& /*stop*/) { Report(*pod, images, *decision); });
  return absl::InfiniteFuture();
}

std::optional<absl::Time> Settler::Reject(const Pod& pod, const ImageStates& images, const Decision& decision) const {
  // A node that fits may have come while the watch was broken.
  const absl::StatusOr<bool> may_fail = cluster_.IsCurrent() ? ClaimFailure(pod_writer_, pod, images, decision.denial)
                                                             : absl::AbortedError("the fleet is not current");
  const absl::Status failed = may_fail.value_or(false) ? FailPod(pod_writer_, pod, decision.denial) : may_fail.status();
  if (failed.ok() && *may_fail) {
    CountVerdict(images, decision);
    return absl::InfiniteFuture();
  }
  if (absl::Now() >= Deadline(pod)) return std::nullopt;
  if (!failed.ok()) return RetryTime(pod, failed);
  PostOn(event_writer_, pod.ref, kWarned, decision.denial);
  // Now and then, in case a node that fits has come.
  return std::min(Deadline(pod), absl::Now() + kFreshFor);
}

void Settler::Report(const Pod& pod, const ImageStates& images, const Decision& decision) {
  const auto post = [&](const char* reason, const std::string& message) {
    PostOn(event_writer_, pod.ref, reason, message);
  };
  for (size_t i = 0; i < images.size(); ++i) {
    if (images[i].IsOpen()) {
      const std::string why = images[i].problem.ok() ? absl::StrCat("it was not read within ",
                                                                    absl::FormatDuration(cluster_.settings().max_hold))
                                                     : absl::StrCat("it cannot be read: ", images[i].problem.message());
      post(kUnchecked, absl::StrCat("container ", Quoted(pod.containers[i].spec.name),
                                    ": the image was not checked, because ", why));
    } else if (images[i].resolved) {
      collector_.Touch(*images[i].resolved);
    }
  }
  if (decision.Denies()) post(kWarned, decision.denial);
  for (const std::string& warning : decision.warnings) {
    post(kWarned, warning);
    // A DaemonSet's pods are never denied, so nothing else would show on it.
    if (pod.owner && pod.owner->kind == "DaemonSet") PostOn(event_writer_, *pod.owner, kWarned, warning);
  }
  if (pod.IsHeld() && !decision.steering_cause.empty())
    post(kSteered, "kept off some nodes: " + decision.steering_cause);
}

}  // namespace cudagate::webhook

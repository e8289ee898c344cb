#include "inspector/settler.h"

#include "base/status.h"
#include "cluster/metrics.h"
#include "cluster/pod_actions.h"
#include "cluster/pod_counts.h"

namespace cudagate::inspector {
namespace {

constexpr absl::Duration kRetryAfter = absl::Seconds(2);

void CountWhyReleased(const cluster::Decided& decided) {
  const auto open = std::ranges::find_if(decided.images, &cluster::ImageState::IsOpen);
  if (open != decided.images.end())
    cluster::CountFailOpen(open->problem.ok() ? cluster::FailOpen::kHoldExpired : cluster::FailOpen::kUnreadable);
  if (decided.rejection == cluster::Decided::Rejection::kStands) cluster::CountFailOpen(cluster::FailOpen::kRoundSpent);
}

}  // namespace

std::optional<absl::Time> Settler::Settle(const std::shared_ptr<const policy::Pod>& pod,
                                          const cluster::ImageStates& images) {
  const bool off = view_.modes.OfPod(*pod) == compat::Mode::kOff;
  const cluster::Decided decided =
      off ? cluster::Decided{images, std::make_shared<policy::Decision>()} : view_.decider.DecideOn(*pod, images);
  const std::shared_ptr<const policy::Explanation> explanation =
      off ? std::make_shared<policy::Explanation>() : view_.decider.Explain(*pod, decided);
  if (pod->IsHeld() && decided.decision->Denies()) {
    const absl::StatusOr<Attempt> attempt = TryToFail(*pod, decided, explanation->denial);
    if (attempt.ok() && *attempt == Attempt::kFailedIt) {
      cluster::CountPod(*pod, decided, *explanation);
      return std::nullopt;
    }
    if (view_.clock.Now() < Deadline(*pod)) return KeepHeld(*pod, attempt, explanation->denial);
  }
  if (pod->IsHeld()) {
    if (const absl::Status released = Release(*pod, decided.decision->steering); !released.ok())
      return RetryTime(*pod, released);
    cluster::CountPod(*pod, decided, *explanation);
    CountWhyReleased(decided);
  }
  reporters_.Add([=, this](const std::stop_token& /*stop*/) { Report(*pod, images, *explanation); });
  return std::nullopt;
}

absl::StatusOr<Settler::Attempt> Settler::TryToFail(const policy::Pod& pod, const cluster::Decided& decided,
                                                    const std::string& cause) const {
  if (decided.rejection == cluster::Decided::Rejection::kRestsOnStaleFleet) return Attempt::kStaleFleet;
  ASSIGN_OR_RETURN(const cluster::Claim claim, cluster::ClaimFailure(pod_writer_, pod, decided.images, cause));
  if (claim == cluster::Claim::kRoundSpent) return Attempt::kRoundSpent;
  RETURN_IF_ERROR(cluster::FailPod(pod_writer_, pod, cause));
  return Attempt::kFailedIt;
}

std::optional<absl::Time> Settler::KeepHeld(const policy::Pod& pod, const absl::StatusOr<Attempt>& attempt,
                                            const std::string& cause) const {
  if (!attempt.ok()) return RetryTime(pod, attempt.status());
  if (*attempt == Attempt::kStaleFleet) return view_.clock.Now() + kRetryAfter;
  cluster::PostOn(event_writer_, pod.ref, cluster::kWarned, cause);
  // Now and then, in case a node that fits has come.
  return std::min(Deadline(pod), view_.clock.Now() + cluster::kFreshFor);
}

absl::Status Settler::Release(const policy::Pod& pod, const policy::Steering& steering) const {
  absl::Status released = cluster::ReleasePod(pod_writer_, pod, steering);
  if (released.ok() || kube::IsConflict(released) || view_.clock.Now() < Deadline(pod)) return released;
  // Another policy may forbid our affinity. The binding check is still ahead.
  return cluster::ReleasePod(pod_writer_, pod, {});
}

std::optional<absl::Time> Settler::RetryTime(const policy::Pod& pod, const absl::Status& error) const {
  if (absl::IsNotFound(error)) return std::nullopt;
  // After a conflict, the watch brings the newer pod.
  if (!kube::IsConflict(error)) cluster::NoteError("update a held pod", error, pod.DisplayName());
  return view_.clock.Now() + kRetryAfter;
}

void Settler::Report(const policy::Pod& pod, const cluster::ImageStates& images,
                     const policy::Explanation& explanation) {
  const auto post = [&](const char* reason, const std::string& message) {
    cluster::PostOn(event_writer_, pod.ref, reason, message);
  };
  for (size_t i = 0; i < images.size(); ++i) {
    if (images[i].IsOpen()) {
      const std::string why = images[i].problem.ok() ? absl::StrCat("it was not read within ",
                                                                    absl::FormatDuration(view_.settings.max_hold))
                                                     : absl::StrCat("it cannot be read: ", images[i].problem.message());
      post(cluster::kUnchecked, absl::StrCat("container ", Quoted(pod.containers[i].spec.name),
                                             ": the image was not checked, because ", why));
    } else if (images[i].resolved) {
      collector_.Touch(*images[i].resolved);
    }
  }
  if (!explanation.denial.empty()) post(cluster::kWarned, explanation.denial);
  for (const std::string& warning : explanation.warnings) {
    post(cluster::kWarned, warning);
    // A DaemonSet's pods are never denied, so nothing else would show on it.
    if (pod.owner && pod.owner->kind == "DaemonSet")
      cluster::PostOn(event_writer_, *pod.owner, cluster::kWarned, warning);
  }
  if (pod.IsHeld() && !explanation.steering_cause.empty())
    post(cluster::kSteered, "kept off some nodes: " + explanation.steering_cause);
}

}  // namespace cudagate::inspector

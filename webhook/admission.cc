#include "webhook/admission.h"

#include "cluster/metrics.h"
#include "cluster/pod_actions.h"
#include "cluster/pod_counts.h"
#include "serve/log.h"
#include "webhook/fresh_decision.h"

namespace cudagate::webhook {
namespace {

using policy::Step;

// It leaves time to answer within the chart's timeout of 5 seconds.
constexpr absl::Duration kCreateBudget = absl::Seconds(2);

}  // namespace

serve::Response Admission::Serve(const serve::Request& request) {
  static const std::map<std::string, Answer (Admission::*)(const Review&)> kRoutes = {
      {"/mutate", &Admission::Mutate},
      {"/validate", &Admission::Validate},
      {"/workload", &Admission::WarnOfWorkload},
      {"/bind", &Admission::CheckBinding}};
  const auto route = kRoutes.find(request.Path());
  if (route == kRoutes.end() || request.method != "POST") return serve::AnswerProbe(request, true, IsReady());
  const LoadLimit::Share share(load_, request.body.size());
  if (!share.is_granted()) {
    cluster::CountFailOpen(cluster::FailOpen::kOverloaded);
    return AnswerUnread(request.body, {.warnings = {"it is overloaded, so the CUDA code was not checked"}});
  }
  const absl::Time began = absl::Now();
  serve::Response response = ServeReview(request.body, [&](const Review& review) {
    if (!IsReady()) cluster::CountFailOpen(cluster::FailOpen::kNotReady);
    if (!IsReady() || view_.modes.OfNamespace(review.name_space) == compat::Mode::kOff) return Answer{};
    return (this->*route->second)(review);
  });
  cluster::OwnMetrics().Observe(cluster::kAdmissionSeconds, {{"route", route->first}}, absl::Now() - began);
  return response;
}

Answer Admission::Mutate(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const policy::Pod pod = view_.reader.ReadPod(review.object, review.name_space, deadline);
  const compat::Mode mode = view_.modes.OfPod(pod);
  const bool is_ours = !pod.containers.empty() || !pod.annotation_errors.empty();
  if (!is_ours || mode == compat::Mode::kOff) return {};
  Answer answer;
  if (mode == compat::Mode::kEnforce && pod.CanBeSteered() && !pod.IsHeld())
    answer.patch = SteerOrHold(review, pod, deadline);
  if (view_.settings.explains_crashes)
    std::ranges::move(policy::LogReportingPatch(pod), std::back_inserter(answer.patch));
  return answer;
}

Json::array_t Admission::SteerOrHold(const Review& review, const policy::Pod& pod, absl::Time deadline) {
  const cluster::Decided decided = DecideAfresh(view_, pod, ActsOn::kSteering, deadline);
  const Step step = policy::StepAtMutation(pod, *decided.decision, decided.grounds, inspector_.InspectorIsUp());
  if (step == Step::kLeave && !decided.grounds.tags_are_fresh && !review.dry_run)
    cluster::CountFailOpen(cluster::FailOpen::kUnconfirmedTag);
  return policy::CreationPatch(review.object, step == Step::kSteer ? decided.decision->steering : policy::Steering(),
                               step == Step::kHold);
}

Answer Admission::Validate(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const policy::Pod pod = view_.reader.ReadPod(review.object, review.name_space, deadline);
  if (view_.modes.OfPod(pod) == compat::Mode::kOff || (pod.IsHeld() && pod.IsOfJob())) return {};
  const cluster::Decided decided = DecideAfresh(view_, pod, ActsOn::kDenial, deadline);
  const bool denied = policy::StepAtValidation(pod, *decided.decision, decided.grounds) == Step::kReject;
  if (pod.IsHeld() && !denied) return {.warnings = pod.annotation_warnings};
  const std::shared_ptr<const policy::Explanation> explanation = view_.decider.Explain(pod, decided);
  if (!review.dry_run && (denied || !pod.containers.empty())) {
    cluster::CountPod(pod, decided, *explanation);
    cluster::CountDecision(pod, decided.mode, denied ? Ledger::DENIED : cluster::FactOf(decided));
  }
  if (denied) {
    if (!review.dry_run) NoteDenial(pod, explanation->denial);
    return {explanation->denial, explanation->warnings};
  }
  if (decided.decision->Denies()) return {.warnings = {explanation->denial}};
  Answer answer{.warnings = explanation->warnings};
  if (decided.decision->would_be_denied && !review.dry_run) NoteWouldBeDenied(pod, explanation->warnings.front());
  if (!explanation->waits_for.empty()) answer.warnings.push_back(explanation->waits_for);
  if (!decided.grounds.image_is_open) return answer;
  answer.warnings.emplace_back("the image has not been read yet, so its CUDA code was not checked");
  if (!review.dry_run) NoteUnreadImage(pod);
  return answer;
}

void Admission::NoteUnreadImage(const policy::Pod& pod) {
  const bool inspector_up = inspector_.InspectorIsUp();
  cluster::CountFailOpen(inspector_up ? cluster::FailOpen::kNotHeld : cluster::FailOpen::kInspectorDown);
  if (inspector_up) return;
  serve::LogWarning("admitting a pod unchecked: the inspector is not running", {{"pod", pod.DisplayName()}});
  view_.ledger.Note(pod, Ledger::UNREAD);
}

void Admission::NoteWouldBeDenied(const policy::Pod& pod, const std::string& cause) {
  serve::LogInfo("a pod would be denied", {{"pod", pod.DisplayName()}, {"cause", cause}});
  view_.ledger.Note(pod, Ledger::WOULD_BE_DENIED);
}

void Admission::NoteDenial(const policy::Pod& pod, const std::string& cause) {
  serve::LogInfo("denied a pod", {{"pod", pod.DisplayName()}, {"cause", cause}});
  view_.ledger.Note(pod, Ledger::DENIED);
  // A controller shows the denial only on itself, and users describe the Deployment, not its ReplicaSet.
  if (!pod.owner || recently_posted_.Find(pod.owner->uid + cause)) return;
  recently_posted_.Put(pod.owner->uid + cause, true);
  background_.Add([=, this](const std::stop_token& /*stop*/) {
    cluster::PostOnOwner(view_.client, pod, cluster::kIncompatible, cause);
  });
}

Answer Admission::WarnOfWorkload(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const policy::Pod pod = view_.reader.ReadWorkload(review.object, review.name_space, deadline);
  if (view_.modes.OfPod(pod) == compat::Mode::kOff) return {};
  const std::shared_ptr<const policy::Explanation> explanation =
      view_.decider.Explain(pod, DecideAfresh(view_, pod, ActsOn::kDenial, deadline));
  Answer answer{.warnings = explanation->warnings};
  if (!explanation->waits_for.empty()) answer.warnings.push_back(explanation->waits_for);
  if (!explanation->denial.empty())
    answer.warnings.insert(answer.warnings.begin(), "its pods would be denied: " + explanation->denial);
  return answer;
}

}  // namespace cudagate::webhook

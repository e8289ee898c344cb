#include "webhook/admission.h"

#include "cluster/metrics.h"
#include "cluster/pod_actions.h"
#include "cluster/pod_counts.h"
#include "serve/log.h"
#include "webhook/fresh_decision.h"

namespace cudagate::webhook {
namespace {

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
  if (pod.containers.empty() || view_.modes.OfPod(pod) != compat::Mode::kEnforce || !pod.CanBeSteered() || pod.IsHeld())
    return {};
  const cluster::Decided decided = DecideAfresh(view_, pod, deadline);
  // Only a pod that exists has its image read again, so a denial would stand for ever.
  if (decided.DeniesByOutdatedProfile() && inspector_.InspectorIsUp())
    return {.patch = policy::CreationPatch(review.object, {}, true)};
  if (decided.decision->Denies()) return {};
  // The inspector steers a held pod once it knows more; what is added now could never be taken back.
  if (decided.AnyImageIsOpen() && inspector_.InspectorIsUp())
    return {.patch = policy::CreationPatch(review.object, {}, true)};
  return {.patch = policy::CreationPatch(review.object, decided.decision->steering, false)};
}

Answer Admission::Validate(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const policy::Pod pod = view_.reader.ReadPod(review.object, review.name_space, deadline);
  if (view_.modes.OfPod(pod) == compat::Mode::kOff) return {};
  // A held pod's images are the inspector's to judge: this replica may remember what the tag named before.
  const cluster::Decided decided = pod.IsHeld()
                                       ? view_.decider.DecideOn(pod, cluster::ImageStates(pod.containers.size()))
                                       : DecideAfresh(view_, pod, deadline);
  if (pod.IsHeld() && decided.rejection == cluster::Decided::Rejection::kNone)
    return {.warnings = pod.annotation_warnings};
  const std::shared_ptr<const policy::Explanation> explanation = view_.decider.Explain(pod, decided);
  const bool denied = decided.rejection == cluster::Decided::Rejection::kStands;
  if (!review.dry_run && (denied || !pod.IsHeld())) cluster::CountPod(pod, decided, *explanation);
  if (denied) {
    if (!review.dry_run) NoteDenial(pod, decided.images, explanation->denial);
    return {explanation->denial, explanation->warnings};
  }
  if (decided.decision->Denies()) return {.warnings = {explanation->denial}};
  Answer answer{.warnings = explanation->warnings};
  if (!decided.AnyImageIsOpen()) return answer;
  answer.warnings.emplace_back("the image has not been read yet, so its CUDA code was not checked");
  if (!review.dry_run) NoteUnreadImage(pod);
  return answer;
}

void Admission::NoteUnreadImage(const policy::Pod& pod) const {
  const bool inspector_up = inspector_.InspectorIsUp();
  cluster::CountFailOpen(inspector_up ? cluster::FailOpen::kNotHeld : cluster::FailOpen::kInspectorDown);
  if (!inspector_up)
    serve::LogWarning("admitting a pod unchecked: the inspector is not running", {{"pod", pod.DisplayName()}});
}

void Admission::NoteDenial(const policy::Pod& pod, const cluster::ImageStates& images, const std::string& cause) {
  serve::LogInfo("denied a pod", {{"pod", pod.DisplayName()}, {"cause", cause}});
  // A controller shows the denial only on itself, and users describe the Deployment, not its ReplicaSet.
  if (!pod.owner || recently_posted_.Find(pod.owner->uid + cause)) return;
  recently_posted_.Put(pod.owner->uid + cause, true);
  background_.Add(
      [=, this](const std::stop_token& /*stop*/) { cluster::PostDenial(view_.client, pod, images, cause); });
}

Answer Admission::WarnOfWorkload(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const policy::Pod pod = view_.reader.ReadWorkload(review.object, review.name_space, deadline);
  if (view_.modes.OfPod(pod) == compat::Mode::kOff) return {};
  const std::shared_ptr<const policy::Explanation> explanation =
      view_.decider.Explain(pod, DecideAfresh(view_, pod, deadline));
  Answer answer{.warnings = explanation->warnings};
  if (!explanation->denial.empty())
    answer.warnings.insert(answer.warnings.begin(), "its pods would be denied: " + explanation->denial);
  return answer;
}

}  // namespace cudagate::webhook

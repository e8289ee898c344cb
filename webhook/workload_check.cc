#include "webhook/workload_check.h"

#include "cluster/queueing.h"
#include "serve/log.h"
#include "webhook/fresh_decision.h"

namespace cudagate::webhook {
namespace {

// It leaves time to answer within the chart's timeout of 3 seconds.
constexpr absl::Duration kWorkloadBudget = absl::Seconds(2);

// A controller cannot mend the template, and would only try again.
bool IsByItsController(const Review& review) {
  return StartsWithAny(review.user, {"system:serviceaccount:kube-system:", "system:kube-controller-manager"}) ||
         (absl::StartsWith(review.user, "system:serviceaccount:") && kube::ControllerOf(review.object, ""));
}

bool StartsRollout(const Review& review) {
  return IsOneOf(StringAt(review.object, "kind"), {"Deployment", "StatefulSet", "DaemonSet"}) &&
         !review.old_object.is_null() && At(review.object, "metadata", "deletionTimestamp").is_null() &&
         policy::TemplateOf(review.object) != policy::TemplateOf(review.old_object);
}

// The template's pod, with every chance that admission may still give the real ones.
policy::Pod PodToRollOut(cluster::View& view, const Json& workload, const std::string& name_space,
                         absl::Time deadline) {
  policy::Pod pod = view.reader.ReadWorkload(workload, name_space, deadline);
  // A DaemonSet's pods are never denied or repaired, but replace working ones all the same.
  pod.repairs.is_opted_out |= std::exchange(pod.tied_to_its_node, false);
  if (!pod.queue.empty()) pod.gates.emplace_back(policy::kKueueGate);
  return pod;
}

// Empty unless the new template is certain to be denied, and the old one was not.
std::string RefusalOfRollout(cluster::View& view, const Review& review, absl::Time deadline) {
  const policy::Pod next = PodToRollOut(view, review.object, review.name_space, deadline);
  const cluster::Decided decided = DecideAfresh(view, next, ActsOn::kDenial, deadline);
  if (policy::StepAtValidation(next, *decided.decision, decided.grounds) != policy::Step::kReject) return "";
  if (view.repairer.Find(next, decided, {deadline, true})) return "";
  const policy::Pod present = PodToRollOut(view, review.old_object, review.name_space, deadline);
  if (DecideAfresh(view, present, ActsOn::kSteering, deadline).decision->Denies()) return "";
  return view.repairer.WithAdvice(view.decider.Explain(next, decided)->denial, next, decided, deadline);
}

// Empty unless it fails on every flavor of its queue, or on one that nothing will keep it from.
std::string WarningOnQueue(cluster::View& view, policy::Pod pod, const Json& workload, absl::Time deadline) {
  if (pod.queue.empty()) return "";
  const cluster::QueuedPod queued = cluster::QueuedPod::OfTemplate(view, std::move(pod), policy::TemplateOf(workload));
  const cluster::Decided decided = DecideAfresh(view, queued.in_queue, ActsOn::kDenial, deadline);
  const policy::FlavorChoice choice = cluster::ChooseFlavors(view, queued, decided);
  return choice.fits_none || decided.mode != compat::Mode::kEnforce ? choice.Describe(false) : "";
}

}  // namespace

Answer CheckWorkload(cluster::View& view, const Review& review) {
  const absl::Time deadline = absl::Now() + kWorkloadBudget;
  const policy::Pod written = view.reader.ReadWorkloadAsWritten(review.object, review.name_space, deadline);
  policy::Pod pod = written;
  policy::TolerateAsAdmissionMay(policy::TemplateOf(review.object), pod);
  const compat::Mode mode = view.modes.OfPod(pod);
  if (mode == compat::Mode::kOff) return {};
  if (mode == compat::Mode::kEnforce && StartsRollout(review) && !IsByItsController(review)) {
    if (const std::string cause = RefusalOfRollout(view, review, deadline); !cause.empty()) {
      if (!review.dry_run) serve::LogInfo("refused a rollout", {{"workload", pod.DisplayName()}, {"cause", cause}});
      return {"its new pods could not run, so the present ones were kept: " + cause};
    }
  }
  const cluster::Decided decided = DecideAfresh(view, pod, ActsOn::kDenial, deadline);
  if (const policy::Prospect prospect = view.repairer.Find(pod, decided, {deadline, true})) {
    Answer answer{.warnings = pod.annotation_warnings};
    answer.warnings.push_back(prospect.repair ? "its pods will be repaired: " + prospect.repair->note
                                              : "its pods need a repair, whose image has not been read yet");
    return answer;
  }
  const std::shared_ptr<const policy::Explanation> explanation = view.decider.Explain(pod, decided);
  Answer answer{.warnings = explanation->warnings};
  if (!explanation->waits_for.empty()) answer.warnings.push_back(explanation->waits_for);
  if (const std::string warning = WarningOnQueue(view, written, review.object, deadline); !warning.empty())
    answer.warnings.insert(answer.warnings.begin(), warning);
  if (!explanation->denial.empty())
    answer.warnings.insert(
        answer.warnings.begin(),
        "its pods would be denied: " + view.repairer.WithAdvice(explanation->denial, pod, decided, deadline));
  return answer;
}

}  // namespace cudagate::webhook

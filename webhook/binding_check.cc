#include "webhook/binding_check.h"

#include "cluster/metrics.h"
#include "cluster/pod_actions.h"
#include "serve/log.h"
#include "webhook/fresh_decision.h"

namespace cudagate::webhook {
namespace {

// It leaves time to answer within the chart's timeout of 1 second.
constexpr absl::Duration kBindingBudget = absl::Milliseconds(600);

Answer AdmitUnchecked(const std::string& pod, cluster::FailOpen reason, string_view cause) {
  cluster::CountFailOpen(reason);
  serve::LogWarning("admitting a binding unchecked", {{"pod", pod}, {"error", cause}});
  return {};
}

}  // namespace

Answer BindingCheck::Check(const Review& binding) {
  const std::string& node = StringAt(binding.object, "target", "name");
  if (!view_.nodes.fleet().ClassOfNode(node) || view_.modes.OfNamespace(binding.name_space) != compat::Mode::kEnforce)
    return {};
  const absl::Time deadline = absl::Now() + kBindingBudget;
  const kube::Client client = view_.client.Until(deadline + absl::Milliseconds(200));
  const std::string& name = StringAt(binding.object, "metadata", "name");
  static const JsonShape kPodShape = JsonShape::Of(policy::PodFields());
  const absl::StatusOr<Json> object = client.Get(kube::PathOf("v1", "pods", binding.name_space, name), kPodShape);
  if (!object.ok())
    return AdmitUnchecked(binding.name_space + "/" + name, cluster::FailOpen::kBindingError, object.status().message());
  policy::Pod pod = view_.reader.ReadPod(*object, binding.name_space, deadline);
  if (pod.containers.empty() || !pod.node_name.empty() || view_.modes.OfPod(pod) != compat::Mode::kEnforce) return {};
  pod.node_name = node;
  pod.annotation_errors.clear();  // They are no reason to fail a pod that exists.
  const cluster::Decided decided = DecideAfresh(view_, pod, deadline);
  if (decided.rejection == cluster::Decided::Rejection::kNone) return {};
  const std::string cause = view_.decider.Explain(pod, decided)->denial;
  if (binding.dry_run) return {cause};
  if (decided.rejection == cluster::Decided::Rejection::kRestsOnStaleFleet)
    return AdmitUnchecked(pod.DisplayName(), cluster::FailOpen::kStaleFleet, "our view of the node may be stale");
  return Refuse(client, pod, decided.images, cause);
}

// The scheduler would choose this node again and again, so a pod that cannot be failed must be let through.
Answer BindingCheck::Refuse(const kube::Client& client, const policy::Pod& pod, const cluster::ImageStates& images,
                            const std::string& cause) {
  const absl::StatusOr<cluster::Claim> claim = cluster::ClaimFailure(client, pod, images, cause);
  if (!claim.ok()) return AdmitUnchecked(pod.DisplayName(), cluster::FailOpen::kBindingError, claim.status().message());
  if (*claim == cluster::Claim::kRoundSpent) {
    background_.Add([=, this](const std::stop_token& /*stop*/) {
      cluster::PostOn(view_.client, pod.ref, cluster::kWarned, cause);
    });
    return AdmitUnchecked(pod.DisplayName(), cluster::FailOpen::kRoundSpent, "its owner has had pods failed already");
  }
  background_.Add([=, this](const std::stop_token& /*stop*/) { FailAfterBinding(pod, cause); });
  return {cause};
}

void BindingCheck::FailAfterBinding(const policy::Pod& judged, const std::string& cause) {
  // The scheduler writes its own condition at the same moment.
  absl::Status status = cluster::FailPod(view_.client, judged, cause);
  for (int attempt = 0; attempt < 5 && kube::IsConflict(status); ++attempt) {
    const absl::StatusOr<Json> object = view_.client.Get(judged.Path());
    if (!object.ok()) break;
    const policy::Pod pod = view_.reader.ReadPod(*object, judged.ref.name_space, absl::InfiniteFuture());
    if (pod.ref.uid != judged.ref.uid || !pod.node_name.empty() || !pod.HasImagesOf(judged)) return;
    status = cluster::FailPod(view_.client, pod, cause);
  }
  cluster::NoteError("fail a pod", status, judged.DisplayName());
}

}  // namespace cudagate::webhook

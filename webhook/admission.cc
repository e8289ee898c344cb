#include "webhook/admission.h"

#include "cluster/metrics.h"
#include "cluster/pod_actions.h"

namespace cudagate::webhook {
namespace {

// Each leaves time to answer within the chart's timeouts of 5 seconds and 1 second.
constexpr absl::Duration kCreateBudget = absl::Seconds(2);
constexpr absl::Duration kBindingBudget = absl::Milliseconds(600);

bool AnyOpen(const ImageStates& images) { return std::ranges::any_of(images, &ImageState::IsOpen); }

}  // namespace

Json::array_t CreationPatch(const Json& pod, const Steering& steering, bool hold) {
  Json::array_t patch;
  // Without initializer lists, which would copy the value several times.
  const auto set = [&patch](const char* path, Json value) {
    Json& operation = patch.emplace_back();
    operation["op"] = "add";
    operation["path"] = path;
    operation["value"] = std::move(value);
  };
  const Json& spec = At(pod, "spec");
  if (hold) {
    Json::array_t gates = ArrayAt(spec, "schedulingGates");
    gates.push_back({{"name", kGateName}});
    set("/spec/schedulingGates", std::move(gates));
  }
  const Json::array_t& terms = AsArray(kube::RequiredTerms(spec));
  if (Json::array_t steered = SteeredTerms(terms, steering); steered != terms) {
    Json affinity = At(spec, "affinity");
    affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
        std::move(steered);
    set("/spec/affinity", std::move(affinity));
  }
  return patch;
}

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
    if (!IsReady()) CountFailOpen(FailOpen::kNotReady);
    if (!IsReady() || cluster_.ModeOfNamespace(review.name_space) == compat::Mode::kOff) return Answer{};
    return (this->*route->second)(review);
  });
  OwnMetrics().Observe(kAdmissionSeconds, {{"route", route->first}}, absl::Now() - began);
  return response;
}

Admission::Assessment Admission::Assess(const Pod& pod, absl::Time deadline) {
  Assessment first{cluster_.ImagesOf(pod, kFreshFor, deadline)};
  first.decision = cluster_.DecideOn(pod, first.images);
  if (!first.decision->Denies()) return first;
  // Somebody who was just denied may have pushed a fix under the same tag. If the registry is slow to say, the
  // resolution that we have still stands.
  const ImageStates newer = cluster_.ImagesOf(pod, kPushGrace, deadline);
  const auto same = [](const ImageState& old, const ImageState& now) {
    return !now.resolved || now.identity == old.identity;
  };
  if (std::ranges::equal(first.images, newer, same)) return first;
  return {newer, cluster_.DecideOn(pod, newer)};
}

Answer Admission::Mutate(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const Pod pod = cluster_.ParsePod(review.object, review.name_space, deadline);
  if (pod.containers.empty() || cluster_.ModeOf(pod) != compat::Mode::kEnforce || !pod.CanBeSteered() || pod.IsHeld())
    return {};
  const auto [images, decision] = Assess(pod, deadline);
  if (decision->Denies()) return {};
  // The inspector steers a held pod once it knows more; what is added now could never be taken back.
  if (AnyOpen(images) && inspector_.InspectorIsUp()) return {.patch = CreationPatch(review.object, {}, true)};
  return {.patch = CreationPatch(review.object, decision->steering, false)};
}

Answer Admission::Validate(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const Pod pod = cluster_.ParsePod(review.object, review.name_space, deadline);
  if (cluster_.ModeOf(pod) == compat::Mode::kOff) return {};
  if (pod.IsHeld()) {
    // Its images are the inspector's to judge: this replica may remember what the tag named before.
    const ImageStates unread(pod.containers.size());
    const std::shared_ptr<const Decision> decision = cluster_.DecideOn(pod, unread);
    return decision->Denies() ? Deny(pod, unread, *decision, review.dry_run)
                              : Answer{.warnings = pod.annotation_warnings};
  }
  const auto [images, decision] = Assess(pod, deadline);
  if (decision->Denies()) return Deny(pod, images, *decision, review.dry_run);
  if (!review.dry_run) CountVerdict(images, *decision);
  Answer answer{.warnings = decision->warnings};
  if (!AnyOpen(images)) return answer;
  answer.warnings.emplace_back("the image has not been read yet, so its CUDA code was not checked");
  if (review.dry_run) return answer;
  const bool inspector_up = inspector_.InspectorIsUp();
  CountFailOpen(inspector_up ? FailOpen::kNotHeld : FailOpen::kInspectorDown);
  if (!inspector_up)
    serve::LogWarning("admitting a pod unchecked: the inspector is not running", {{"pod", pod.DisplayName()}});
  return answer;
}

Answer Admission::Deny(const Pod& pod, const ImageStates& images, const Decision& decision, bool dry_run) {
  if (!cluster_.IsCurrent() && pod.annotation_errors.empty()) {
    // A held pod is still to be judged.
    if (!dry_run && !pod.IsHeld()) {
      CountUnjudged(FailOpen::kStaleFleet);
      serve::LogWarning("admitting a pod: our view of the nodes may be stale", {{"pod", pod.DisplayName()}});
    }
    return {.warnings = {decision.denial}};
  }
  if (dry_run) return {decision.denial, decision.warnings};
  CountVerdict(images, decision);
  serve::LogInfo("denied a pod", {{"pod", pod.DisplayName()}, {"cause", decision.denial}});
  // A controller shows the denial only on itself, and users describe the Deployment, not its ReplicaSet.
  if (pod.owner && !recently_posted_.Find(pod.owner->uid + decision.denial)) {
    recently_posted_.Put(pod.owner->uid + decision.denial, true);
    background_.Add([this, pod, images, cause = decision.denial](const std::stop_token& /*stop*/) {
      PostDenial(cluster_.client(), pod, images, cause);
    });
  }
  return {decision.denial, decision.warnings};
}

Answer Admission::WarnOfWorkload(const Review& review) {
  const absl::Time deadline = absl::Now() + kCreateBudget;
  const Pod pod = cluster_.ParseWorkload(review.object, review.name_space, deadline);
  if (cluster_.ModeOf(pod) == compat::Mode::kOff) return {};
  const std::shared_ptr<const Decision> decision = Assess(pod, deadline).decision;
  Answer answer{.warnings = decision->warnings};
  if (decision->Denies())
    answer.warnings.insert(answer.warnings.begin(), "its pods would be denied: " + decision->denial);
  return answer;
}

Answer Admission::CheckBinding(const Review& review) {
  const std::string& node = StringAt(review.object, "target", "name");
  if (!cluster_.fleet().ClassOfNode(node) || cluster_.ModeOfNamespace(review.name_space) != compat::Mode::kEnforce)
    return {};
  const absl::Time deadline = absl::Now() + kBindingBudget;
  const kube::Client client = cluster_.client().Until(deadline + absl::Milliseconds(200));
  const std::string& name = StringAt(review.object, "metadata", "name");
  const auto admit_after = [&](FailOpen reason, string_view cause) {
    CountFailOpen(reason);
    serve::LogWarning("admitting a binding unchecked", {{"pod", review.name_space + "/" + name}, {"error", cause}});
    return Answer{};
  };
  static const JsonShape kPodShape = JsonShape::Of(PodFields());
  const absl::StatusOr<Json> object = client.Get(kube::PathOf("v1", "pods", review.name_space, name), kPodShape);
  if (!object.ok()) return admit_after(FailOpen::kBindingError, object.status().message());
  Pod pod = cluster_.ParsePod(*object, review.name_space, deadline);
  if (pod.containers.empty() || !pod.node_name.empty() || cluster_.ModeOf(pod) != compat::Mode::kEnforce) return {};
  pod.node_name = node;
  pod.annotation_errors.clear();  // They are no reason to fail a pod that exists.
  const auto [images, decision] = Assess(pod, deadline);
  if (!decision->Denies() || review.dry_run) return {decision->denial};
  if (!cluster_.IsCurrent()) return admit_after(FailOpen::kStaleFleet, "our view of the node may be stale");
  // The scheduler would choose this node again and again, so a pod that cannot be failed must be let through.
  const absl::StatusOr<bool> may_fail = ClaimFailure(client, pod, images, decision->denial);
  if (!may_fail.ok()) return admit_after(FailOpen::kBindingError, may_fail.status().message());
  background_.Add([this, pod, cause = decision->denial, fail = *may_fail](const std::stop_token& /*stop*/) {
    if (fail) {
      FailAfterBinding(pod, cause);
    } else {
      PostOn(cluster_.client(), pod.ref, kWarned, cause);
    }
  });
  return *may_fail ? Answer{decision->denial}
                   : admit_after(FailOpen::kRoundSpent, "its owner has had pods failed already");
}

void Admission::FailAfterBinding(const Pod& judged, const std::string& cause) {
  // The scheduler writes its own condition at the same moment.
  absl::Status status = FailPod(cluster_.client(), judged, cause);
  for (int attempt = 0; attempt < 5 && absl::IsAborted(status); ++attempt) {
    const absl::StatusOr<Json> object = cluster_.client().Get(judged.Path());
    if (!object.ok()) break;
    const Pod pod = cluster_.ParsePod(*object, judged.ref.name_space, absl::InfiniteFuture());
    if (pod.ref.uid != judged.ref.uid || !pod.node_name.empty() || !pod.HasImagesOf(judged)) return;
    status = FailPod(cluster_.client(), pod, cause);
  }
  NoteError("fail a pod", status, judged.DisplayName());
}

}  // namespace cudagate::webhook

#include "webhook/admission.h"

#include "serve/log.h"
#include "webhook/pod_actions.h"

namespace cudagate::webhook {
namespace {

// Each leaves time to answer within the chart's timeouts of 5 seconds and 1 second.
constexpr absl::Duration kCreateBudget = absl::Seconds(2);
constexpr absl::Duration kBindingBudget = absl::Milliseconds(600);

bool AnyOpen(const ImageStates& images) { return std::ranges::any_of(images, &ImageState::IsOpen); }

}  // namespace

Json::array_t CreationPatch(const Json& pod, const Steering& steering, bool hold) {
  Json::array_t patch;
  const Json& spec = At(pod, "spec");
  if (hold) {
    Json::array_t gates = ArrayAt(spec, "schedulingGates");
    gates.push_back({{"name", kGateName}});
    patch.push_back({{"op", "add"}, {"path", "/spec/schedulingGates"}, {"value", gates}});
  }
  const Json::array_t& terms = AsArray(kube::RequiredTerms(spec));
  if (const Json::array_t steered = SteeredTerms(terms, steering); steered != terms) {
    Json affinity = At(spec, "affinity");
    affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] = steered;
    patch.push_back({{"op", "add"}, {"path", "/spec/affinity"}, {"value", affinity}});
  }
  return patch;
}

serve::Response Admission::Serve(const serve::Request& request) {
  const std::string path = request.Path();
  if (!IsOneOf(path, {"/mutate", "/validate", "/bind"})) return serve::AnswerProbe(request, true, IsReady());
  return ServeReview(request.body, [&](const Review& review) {
    if (!IsReady() || cluster_.ModeOfNamespace(review.name_space) == compat::Mode::kOff) return Answer{};
    if (path == "/bind") return CheckBinding(review);
    return path == "/mutate" ? Mutate(review) : Validate(review);
  });
}

Admission::Assessment Admission::Assess(const Pod& pod, absl::Time deadline) {
  ImageStates images = cluster_.ImagesOf(pod, kFreshFor, deadline);
  Decision decision = cluster_.DecideOn(pod, images);
  if (!decision.Denies()) return {std::move(images), std::move(decision)};
  // Somebody who was just denied may have pushed a fix under the same tag. If the registry is slow to say, the
  // resolution that we have still stands.
  ImageStates newer = cluster_.ImagesOf(pod, kPushGrace, deadline);
  const auto same = [](const ImageState& old, const ImageState& now) {
    return !now.resolved || now.identity == old.identity;
  };
  if (std::ranges::equal(images, newer, same)) return {std::move(images), std::move(decision)};
  decision = cluster_.DecideOn(pod, newer);
  return {std::move(newer), std::move(decision)};
}

Answer Admission::Mutate(const Review& review) {
  const Pod pod = Pod::Parse(review.object, review.name_space, cluster_.settings());
  if (pod.containers.empty() || cluster_.ModeOf(pod) != compat::Mode::kEnforce || pod.tied_to_its_node ||
      !pod.node_name.empty() || pod.IsHeld()) {
    return {};
  }
  const auto [images, decision] = Assess(pod, absl::Now() + kCreateBudget);
  if (decision.Denies()) return {};
  // The inspector steers a held pod once it knows more; what is added now could never be taken back.
  if (AnyOpen(images) && inspector_.InspectorIsUp()) return {.patch = CreationPatch(review.object, {}, true)};
  if (AnyOpen(images))
    serve::LogWarning("admitting a pod unchecked: the inspector is not running", {{"pod", pod.DisplayName()}});
  return {.patch = CreationPatch(review.object, decision.steering, false)};
}

Answer Admission::Validate(const Review& review) {
  const Pod pod = Pod::Parse(review.object, review.name_space, cluster_.settings());
  if (cluster_.ModeOf(pod) == compat::Mode::kOff) return {};
  // A held pod's images are the inspector's to judge: this replica may remember what the tag named before.
  const ImageStates unread(pod.containers.size());
  auto [images, decision] =
      pod.IsHeld() ? Assessment{unread, cluster_.DecideOn(pod, unread)} : Assess(pod, absl::Now() + kCreateBudget);
  if (pod.IsHeld() && !decision.Denies()) return {.warnings = pod.annotation_warnings};
  if (!decision.Denies()) {
    if (AnyOpen(images))
      decision.warnings.emplace_back("the image has not been read yet, so its CUDA code was not checked");
    return {.warnings = decision.warnings};
  }
  serve::LogInfo("denied a pod", {{"pod", pod.DisplayName()}, {"cause", decision.denial}});
  // A controller shows the denial only on itself, and users describe the Deployment, not its ReplicaSet.
  if (pod.owner && !review.dry_run && !recently_posted_.Find(pod.owner->uid + decision.denial)) {
    recently_posted_.Put(pod.owner->uid + decision.denial, true);
    background_.Add([this, owner = *pod.owner, cause = decision.denial](const std::stop_token& /*stop*/) {
      PostOn(cluster_.client(), kube::TopOwner(cluster_.client(), owner), kIncompatible, cause);
    });
  }
  return {decision.denial, decision.warnings};
}

Answer Admission::CheckBinding(const Review& review) {
  const std::string& node = StringAt(review.object, "target", "name");
  if (!cluster_.fleet().ClassOfNode(node) || cluster_.ModeOfNamespace(review.name_space) != compat::Mode::kEnforce)
    return {};
  const absl::Time deadline = absl::Now() + kBindingBudget;
  const kube::Client client = cluster_.client().Until(deadline + absl::Milliseconds(200));
  const std::string& name = StringAt(review.object, "metadata", "name");
  const auto admit_after = [&](const absl::Status& error) {
    serve::LogWarning("admitting a binding unchecked",
                      {{"pod", review.name_space + "/" + name}, {"error", error.message()}});
    return Answer{};
  };
  const absl::StatusOr<Json> object = client.Get(kube::PathOf("v1", "pods", review.name_space, name));
  if (!object.ok()) return admit_after(object.status());
  Pod pod = Pod::Parse(*object, review.name_space, cluster_.settings());
  if (pod.containers.empty() || !pod.node_name.empty() || cluster_.ModeOf(pod) != compat::Mode::kEnforce) return {};
  pod.node_name = node;
  pod.annotation_errors.clear();  // They are no reason to fail a pod that exists.
  const auto [images, decision] = Assess(pod, deadline);
  if (!decision.Denies() || review.dry_run) return {decision.denial};
  // The scheduler would choose this node again and again, so a pod that cannot be failed must be let through.
  const absl::StatusOr<bool> may_fail = ClaimFailure(client, pod, images, decision.denial);
  if (!may_fail.ok()) return admit_after(may_fail.status());
  background_.Add([this, pod, cause = decision.denial, fail = *may_fail](const std::stop_token& /*stop*/) {
    if (fail) {
      FailAfterBinding(pod, cause);
    } else {
      PostOn(cluster_.client(), pod.ref, kWarned, cause);
    }
  });
  return {*may_fail ? decision.denial : ""};
}

void Admission::FailAfterBinding(const Pod& judged, const std::string& cause) const {
  // The scheduler writes its own condition at the same moment.
  absl::Status status = FailPod(cluster_.client(), judged, cause);
  for (int attempt = 0; attempt < 5 && absl::IsAborted(status); ++attempt) {
    const absl::StatusOr<Json> object = cluster_.client().Get(judged.Path());
    if (!object.ok()) break;
    const Pod pod = Pod::Parse(*object, judged.ref.name_space, cluster_.settings());
    const bool same_images =
        std::ranges::equal(pod.containers, judged.containers, {}, &GpuContainer::image, &GpuContainer::image);
    if (pod.ref.uid != judged.ref.uid || !pod.node_name.empty() || !same_images) return;
    status = FailPod(cluster_.client(), pod, cause);
  }
  if (!status.ok())
    serve::LogWarning("cannot fail a pod", {{"pod", judged.DisplayName()}, {"error", status.message()}});
}

}  // namespace cudagate::webhook

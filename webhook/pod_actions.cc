#include "webhook/pod_actions.h"

#include "kube/events.h"
#include "serve/log.h"

namespace cudagate::webhook {

absl::Status ReleasePod(const kube::Client& client, const Pod& pod, const Steering& steering) {
  Json patch = {{"metadata", {{"resourceVersion", pod.resource_version}}}};
  Json& gates = patch["spec"]["schedulingGates"];
  for (const std::string& gate : pod.gates) {
    if (gate != kGateName) gates.push_back({{"name", gate}});
  }
  if (!steering.empty()) {
    patch["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
        SteeredTerms(pod.required_terms, steering);
  }
  RETURN_IF_ERROR(client.Patch(pod.Path(), kube::PatchType::kMerge, patch).status());
  serve::LogInfo("released a pod", {{"pod", pod.DisplayName()}});
  return absl::OkStatus();
}

absl::StatusOr<bool> ClaimFailure(const kube::Client& client, const Pod& pod, const ImageStates& images,
                                  const std::string& cause) {
  if (!pod.owner) return true;
  // The event is the record of the round, shared by every replica and kept across restarts.
  std::string round = pod.owner->uid;
  for (const ImageState& image : images)
    absl::StrAppend(&round, "/", image.resolved ? image.resolved->resolution.top.hex() : "");
  constexpr char kPodsVersion[] = "cudagate.io/pods-version";
  ASSIGN_OR_RETURN(const Json pods, client.Get(kube::PathOf("v1", "pods", pod.ref.name_space) + "?limit=1"));
  const kube::Event event{.subject = kube::TopOwner(client, *pod.owner),
                          .reason = kIncompatible,
                          .message = cause,
                          .key = round,
                          .annotations = {{kPodsVersion, StringAt(pods, "metadata", "resourceVersion")}}};
  ASSIGN_OR_RETURN(const Json record, kube::PostEvent(client, event));
  const absl::Time began = kube::TimeOf(At(record, "metadata", "creationTimestamp"));
  if (pod.created != began) return pod.created < began;
  // Timestamps count whole seconds, and a controller replaces several pods in one. Versions of pods only grow.
  const std::string& version = StringAt(record, "metadata", "annotations", kPodsVersion);
  return std::pair(pod.resource_version.size(), pod.resource_version) <= std::pair(version.size(), version);
}

absl::Status FailPod(const kube::Client& client, const Pod& pod, const std::string& cause) {
  // `kubectl get pods` would go on printing SchedulingGated if the condition stayed.
  const Json condition = {{"type", "PodScheduled"}, {"status", "False"}, {"reason", kIncompatible}, {"message", cause}};
  const Json patch = {
      {"metadata", {{"resourceVersion", pod.resource_version}}},
      {"status",
       {{"phase", "Failed"}, {"reason", kIncompatible}, {"message", cause}, {"conditions", Json::array({condition})}}}};
  RETURN_IF_ERROR(client.Patch(pod.Path() + "/status", kube::PatchType::kStrategic, patch).status());
  serve::LogInfo("failed a pod", {{"pod", pod.DisplayName()}, {"cause", cause}});
  PostOn(client, pod.ref, kIncompatible, cause);
  return absl::OkStatus();
}

void PostOn(const kube::Client& client, const kube::ObjectRef& subject, const char* reason,
            const std::string& message) {
  const absl::Status status =
      kube::PostEvent(client, {subject, reason, message, string_view(reason) != kSteered}).status();
  if (!status.ok()) serve::LogWarning("cannot post an event", {{"name", subject.name}, {"error", status.message()}});
}

}  // namespace cudagate::webhook

#include "cluster/queueing.h"

#include "cluster/metrics.h"
#include "cluster/pod_actions.h"

namespace cudagate::cluster {
namespace {

constexpr size_t kMostOwnersRead = 8;

// Kueue copies only the spec of a bare pod or of a pod group's pod, whose annotations may relax its mode or ask for
// more. This returns the pod whose annotations it took, or null.
Json RestoreAnnotations(const kube::Client& client, const Json& workload, const std::string& name_space,
                        const std::string& pod_set, Json& pod_template) {
  static const JsonShape kShape =
      JsonShape::Of({JsonShape::Bounded("metadata.annotations"), "spec.containers.image", "spec.schedulingGates.name"});
  const Json::array_t& owners = ArrayAt(workload, "metadata", "ownerReferences");
  for (size_t i = 0; i < std::min(owners.size(), kMostOwnersRead) && StringAt(owners[i], "kind") == "Pod"; ++i) {
    const auto pod = client.Get(kube::PathOf("v1", "pods", name_space, StringAt(owners[i], "name")), kShape);
    if (!pod.ok() || policy::ImagesIn(*pod) != policy::ImagesIn(pod_template)) continue;
    // The pod sets of a group are named after the roles of its pods, and may share their images.
    const std::string& role = StringAt(*pod, "metadata", "annotations", "kueue.x-k8s.io/role-hash");
    if (ArrayAt(workload, "spec", "podSets").size() > 1 && !IsOneOf(role, {"", pod_set})) continue;
    pod_template["metadata"] = At(*pod, "metadata");
    return *pod;
  }
  return nullptr;
}

bool IsHeldAlone(const Json& pod, const Json& workload) {
  const auto is_ours = [](const Json& gate) { return StringAt(gate, "name") == policy::kGateName; };
  return std::ranges::any_of(ArrayAt(pod, "spec", "schedulingGates"), is_ours) &&
         StringAt(workload, "metadata", "annotations", "kueue.x-k8s.io/is-group-workload") != "true";
}

std::string QueueOfJob(const View& view, const policy::Pod& pod) {
  static const JsonShape kShape = JsonShape::Of({JsonShape::Bounded("metadata.labels")});
  const std::string path = kube::PathOf("batch/v1", "jobs", pod.ref.name_space, pod.owner->name);
  return policy::QueueNamedBy(view.client.Until(absl::Now() + absl::Seconds(1)).Get(path, kShape).value_or(Json()));
}

}  // namespace

QueuedPod QueuedPod::Of(const View& view, policy::Pod pod) {
  QueuedPod queued{pod, view.queues.queues().Of(pod)};
  // Until its queue exists, any flavor may come.
  if (!queued.queue) pod.gates = {policy::kKueueGate};
  queued.in_queue = queued.queue ? policy::WithFlavors(std::move(pod), queued.queue->flavors) : std::move(pod);
  return queued;
}

QueuedPod QueuedPod::OfTemplate(const View& view, policy::Pod pod, const Json& pod_template) {
  QueuedPod queued = Of(view, std::move(pod));
  for (policy::Pod* one : {&queued.pod, &queued.in_queue}) policy::TolerateAsAdmissionMay(pod_template, *one);
  return queued;
}

std::vector<QueuedPod> ReadPodSets(View& view, const Json& object, const policy::QueuedWorkload& workload,
                                   const std::string& name_space, absl::Time deadline) {
  std::vector<QueuedPod> pods;
  for (const policy::QueuedWorkload::PodSet& pod_set : workload.pod_sets) {
    Json holder = {{"apiVersion", At(object, "apiVersion")}, {"kind", "Workload"}};
    holder["metadata"] = {{"name", At(object, "metadata", "name")}, {"uid", At(object, "metadata", "uid")}};
    Json& pod_template = holder["spec"]["template"] = pod_set.pod_template;
    Json owner;
    if (pod_template.is_object())
      owner = RestoreAnnotations(view.client.Until(deadline), object, name_space, pod_set.name, pod_template);
    policy::Pod pod = view.reader.ReadWorkloadAsWritten(holder, name_space, deadline);
    pod.queue = workload.queue;
    pods.push_back(QueuedPod::OfTemplate(view, std::move(pod), pod_template));
    pods.back().is_held_alone = IsHeldAlone(owner, object);
  }
  return pods;
}

policy::FlavorChoice ChooseFlavors(View& view, const QueuedPod& queued, const Decided& decided) {
  // Its pods will be repaired only if their flavor is one on which the repair works.
  const Repairer::Lookups lookups{absl::Now() + absl::Milliseconds(500)};
  if (policy::Prospect prospect = view.repairer.Find(queued.in_queue, decided, lookups);
      prospect.repair && queued.queue) {
    prospect.repair->confinement.clear();
    const Decided repaired = view.repairer.DecideOn(prospect.repair->AppliedTo(queued.in_queue), lookups);
    return view.decider.ChooseFlavors(prospect.repair->AppliedTo(queued.pod), *queued.queue, repaired);
  }
  if (queued.queue) return view.decider.ChooseFlavors(queued.pod, *queued.queue, decided);
  policy::FlavorChoice choice{.steering = decided.decision->steering.required};
  std::erase_if(choice.steering, [](const kube::Expression& one) { return one.op == "Exists"; });
  return choice;
}

std::string WithQueue(View& view, const policy::Pod& pod, const Decided& decided, const std::string& cause) {
  if (view.queues.queues().empty()) return cause;
  policy::Pod before = pod;
  if (before.queue.empty() && pod.IsOfJob()) before.queue = QueueOfJob(view, pod);
  const QueuedPod queued = QueuedPod::Of(view, view.queues.queues().BeforeItsFlavor(std::move(before)));
  const policy::FlavorChoice choice = ChooseFlavors(view, queued, decided);
  return choice.shunned.empty() ? cause : absl::StrCat(choice.Describe(false), ": ", cause);
}

absl::Status ReleaseHeldWorkloads(const kube::Client& client, absl::Time cutoff, const std::string& why) {
  ASSIGN_OR_RETURN(const std::string version, kube::PreferredVersion(client, policy::kKueueGroup));
  if (version.empty()) return absl::OkStatus();
  absl::Status status;
  const auto release = [&](const Json& object) {
    const Json& metadata = At(object, "metadata");
    if (!At(metadata, "labels").contains(policy::kHeldLabel) ||
        kube::TimeOf(At(metadata, "creationTimestamp")) > cutoff)
      return;
    const kube::ObjectRef ref{version, "Workload", StringAt(metadata, "namespace"), StringAt(metadata, "name"),
                              StringAt(metadata, "uid")};
    Json patch = policy::PatchThatActivates();
    patch["metadata"]["resourceVersion"] = At(metadata, "resourceVersion");
    const absl::Status released =
        client.Patch(kube::PathOf(version, "workloads", ref.name_space, ref.name), kube::PatchType::kMerge, patch)
            .status();
    if (!absl::IsNotFound(released)) status.Update(released);
    if (!released.ok()) return;
    serve::LogWarning("activated a Workload unchecked",
                      {{"workload", ref.name_space + "/" + ref.name}, {"cause", why}});
    CountFailOpen(FailOpen::kOverdue);
    PostOn(client, ref, kUnchecked, "activated without a check: " + why);
  };
  const std::string held = kube::PathOf(version, "workloads", "") + "?labelSelector=" + UrlEscape(policy::kHeldLabel);
  RETURN_IF_ERROR(client.List(held, release, JsonShape::Of({"metadata"})).status());
  return status;
}

}  // namespace cudagate::cluster

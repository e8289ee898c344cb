#include "webhook/fleet.h"

#include <mutex>

#include "base/proto_json.h"

namespace cudagate::webhook {
namespace {

constexpr absl::Duration kRememberedFor = absl::Hours(1);

bool IsPassing(string_view taint) {
  return StartsWithAny(taint, {"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/",
                               "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"}) ||
         ContainsAny(taint, {"cluster-autoscaler.kubernetes.io/", "not-ready", "NotReady", "startup"});
}

// Never by allocatable, which drops to zero while a plugin restarts.
bool IsGpuNode(const Json& node, const Settings& settings) {
  const Json& labels = At(node, "metadata", "labels");
  for (const char* key :
       {"cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator", "kubernetes.azure.com/accelerator",
        "karpenter.k8s.aws/instance-gpu-name", "eks.amazonaws.com/instance-gpu-name", "nvidia.com/gpu.product"}) {
    if (labels.contains(key)) return true;
  }
  return StringAt(labels, "nvidia.com/gpu.present") == "true" ||
         At(node, "metadata", "annotations").contains(compat::kProfileAnnotation) ||
         At(node, "metadata", "annotations").contains(compat::kProblemAnnotation) ||
         std::ranges::any_of(AsStringMap(At(node, "status", "capacity")), [&](const auto& entry) {
           return settings.IsGpuResource(entry.first) && entry.second != "0";
         });
}

}  // namespace

void Fleet::Update(const Json& node) {
  const std::string& name = StringAt(node, "metadata", "name");
  const bool has_gpus = IsGpuNode(node, settings_);
  Member member{.labels = AsStringMap(At(node, "metadata", "labels"))};
  for (const Json& taint : ArrayAt(node, "spec", "taints")) {
    if (IsPassing(StringAt(taint, "key"))) continue;
    member.taints.push_back({StringAt(taint, "key"), StringAt(taint, "value"), StringAt(taint, "effect")});
  }
  std::string profile = StringAt(node, "metadata", "annotations", compat::kProfileAnnotation);
  // Where our plugin reports that the driver is gone, other labels are stale.
  if (profile.empty() && !At(node, "metadata", "annotations").contains(compat::kProblemAnnotation)) {
    if (const auto discovered = DiscoveredProfile(At(node, "metadata", "labels"))) profile = ToStoredJson(*discovered);
  }
  const std::scoped_lock lock(mutex_);
  // During a driver upgrade a node loses its profile and its capacity, and is still a GPU node.
  if (!has_gpus && !members_.contains(name)) return;
  member.node_class = FindClass(profile, member.labels);
  members_[name] = std::move(member);
  DropUnusedClasses();
}

std::shared_ptr<const NodeClass> Fleet::FindClass(const std::string& profile, const StringMap& labels) {
  NodeClass found{.key = profile};
  for (const char* key : kSteeringLabels) {
    if (const auto label = labels.find(key); label != labels.end()) found.labels.insert(*label);
  }
  absl::StrAppend(&found.key, absl::StrJoin(found.labels, ",", absl::PairFormatter("=")));
  std::weak_ptr<const NodeClass>& known = classes_[found.key];
  if (auto shared = known.lock()) return shared;
  const absl::StatusOr<NodeProfile> parsed = compat::ParseNodeProfile(profile);
  if (!parsed.ok()) return nullptr;
  found.node = compat::Node::FromProfile(*parsed);
  auto shared = std::make_shared<const NodeClass>(std::move(found));
  known = shared;
  return shared;
}

void Fleet::DropUnusedClasses() {
  std::erase_if(classes_, [](const auto& entry) { return entry.second.expired(); });
}

void Fleet::Remove(const std::string& name, absl::Time now) {
  const std::scoped_lock lock(mutex_);
  if (const auto member = members_.find(name); member != members_.end()) {
    member->second.left = member->second.node_class ? now : absl::InfinitePast();
  }
  std::erase_if(members_, [&](const auto& entry) { return now - entry.second.left > kRememberedFor; });
  DropUnusedClasses();
}

std::shared_ptr<const NodeClass> Fleet::ClassOfNode(const std::string& name) const {
  const std::shared_lock lock(mutex_);
  const auto member = members_.find(name);
  return member == members_.end() || member->second.left != absl::InfiniteFuture() ? nullptr
                                                                                   : member->second.node_class;
}

std::vector<std::shared_ptr<const NodeClass>> Fleet::Classes() const {
  const std::shared_lock lock(mutex_);
  std::vector<std::shared_ptr<const NodeClass>> classes;
  for (const auto& [key, weak] : classes_) {
    if (auto shared = weak.lock()) classes.push_back(std::move(shared));
  }
  return classes;
}

Strings Fleet::HostnamesOf(const NodeClass& node_class) const {
  const std::shared_lock lock(mutex_);
  Strings hostnames;
  for (const auto& [name, member] : members_) {
    const auto label = member.labels.find(kHostnameLabel);
    const bool present = member.left == absl::InfiniteFuture();
    if (present && member.node_class.get() == &node_class && label != member.labels.end())
      hostnames.push_back(label->second);
  }
  return hostnames;
}

std::set<std::string> Fleet::Architectures() const {
  std::set<std::string> architectures;
  for (const auto& node_class : Classes()) architectures.insert(node_class->node.architecture);
  if (architectures.erase("") > 0 || architectures.empty()) architectures.insert("amd64");
  return architectures;
}

Candidates Fleet::CandidatesFor(const kube::Placement& placement, absl::Time now) const {
  const auto by_key = [](const auto& a, const auto& b) { return a != b && a->key < b->key; };
  std::map<std::shared_ptr<const NodeClass>, int, decltype(by_key)> counts;
  Candidates candidates;
  const std::shared_lock lock(mutex_);
  for (const auto& [name, member] : members_) {
    if (now - member.left > kRememberedFor || !placement.Selects(name, member.labels) ||
        !std::ranges::all_of(member.taints, [&](const kube::Taint& taint) { return placement.Tolerates(taint); })) {
      continue;
    }
    (member.node_class ? counts[member.node_class] : candidates.unprofiled) +=
        member.left == absl::InfiniteFuture() ? 1 : 0;
  }
  for (const auto& [node_class, present] : counts) candidates.groups.push_back({node_class, present});
  return candidates;
}

}  // namespace cudagate::webhook

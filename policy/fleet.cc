#include "policy/fleet.h"

#include <mutex>

#include "base/proto_json.h"

namespace cudagate::policy {
namespace {

constexpr absl::Duration kRememberedFor = absl::Hours(1);

bool IsPassing(string_view taint) {
  return StartsWithAny(taint, {"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/",
                               "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"}) ||
         ContainsAny(taint, {"cluster-autoscaler.kubernetes.io/", "not-ready", "NotReady", "startup"});
}

std::string ProfileTextOf(const Json& node) {
  const Json& annotations = At(node, "metadata", "annotations");
  // Where our plugin reports that the driver is gone, other labels are stale.
  if (annotations.contains(compat::kProfileAnnotation) || annotations.contains(compat::kProblemAnnotation)) {
    return StringAt(annotations, compat::kProfileAnnotation);
  }
  const std::optional<NodeProfile> discovered = DiscoveredProfile(At(node, "metadata", "labels"));
  return discovered ? ToStoredJson(*discovered) : "";
}

}  // namespace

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

bool ShowsAutoscaler(const Json& node) {
  for (const char* section : {"labels", "annotations"}) {
    for (const auto& [key, value] : At(node, "metadata", section).items()) {
      if (StartsWithAny(key, {"karpenter.sh/", "cluster-autoscaler.kubernetes.io/"})) return true;
    }
  }
  return false;
}

bool Fleet::Member::IsForgotten(absl::Time now) const {
  return left_at && (!node_class || now - *left_at > kRememberedFor);
}

Fleet::Fleet(const Settings& settings) : settings_(settings) {
  for (const Pool& pool : settings.pools) {
    AppendNew(pool_labels_, pool.label);
    pools_.push_back(std::make_shared<const NodeClass>(NodeClass{
        absl::StrCat("pool ", pools_.size()), compat::Node::FromProfile(pool.profile), {{pool.label, pool.value}}}));
  }
  NoteChange();
}

Strings Fleet::NodeFields() { return {"metadata.labels", "metadata.annotations", "spec.taints", "status.capacity"}; }

void Fleet::Update(const Json& node) {
  const std::string& name = StringAt(node, "metadata", "name");
  SetAutoscalerSign(name, ShowsAutoscaler(node));
  const bool has_gpus = IsGpuNode(node, settings_);
  const std::scoped_lock lock(mutex_);
  // During a driver upgrade a node loses its profile and its capacity, and is still a GPU node.
  if (!has_gpus && !members_.contains(name)) return;
  Member member{.labels = AsStringMap(At(node, "metadata", "labels")), .node_class = FindClass(node)};
  for (const Json& taint : ArrayAt(node, "spec", "taints")) {
    if (IsPassing(StringAt(taint, "key"))) continue;
    member.taints.push_back({StringAt(taint, "key"), StringAt(taint, "value"), StringAt(taint, "effect")});
  }
  // Most updates are heartbeats.
  if (members_.contains(name) && members_.at(name) == member) return;
  members_[name] = std::move(member);
  NoteChange();
}

std::shared_ptr<const NodeClass> Fleet::FindClass(const Json& node) {
  const std::string profile = ProfileTextOf(node);
  if (profile.empty()) return nullptr;
  NodeClass found;
  for (const auto& [key, value] : At(node, "metadata", "labels").items()) {
    if (Contains(kSteeringLabels, key) || Contains(pool_labels_, key)) found.labels.emplace(key, AsString(value));
  }
  found.key = absl::StrCat(profile, absl::StrJoin(found.labels, ",", absl::PairFormatter("=")));
  std::weak_ptr<const NodeClass>& known = classes_[found.key];
  if (auto shared = known.lock()) return shared;
  const absl::StatusOr<NodeProfile> parsed = compat::ParseNodeProfile(profile);
  if (!parsed.ok()) return nullptr;
  found.node = compat::Node::FromProfile(*parsed);
  auto shared = std::make_shared<const NodeClass>(std::move(found));
  known = shared;
  return shared;
}

void Fleet::NoteChange() {
  std::erase_if(classes_, [](const auto& entry) { return entry.second.expired(); });
  architectures_.clear();
  for (const auto& [key, weak] : classes_) {
    if (const auto one = weak.lock()) architectures_.insert(one->node.architecture);
  }
  for (const auto& pool : pools_) architectures_.insert(pool->node.architecture);
  if (architectures_.erase("") > 0 || architectures_.empty()) architectures_.insert("amd64");
  ++generation_;
}

void Fleet::Remove(const std::string& name, absl::Time now) {
  SetAutoscalerSign(name, false);
  const std::scoped_lock lock(mutex_);
  const auto member = members_.find(name);
  if (member == members_.end()) return;
  member->second.left_at = now;
  std::erase_if(members_, [&](const auto& entry) { return entry.second.IsForgotten(now); });
  NoteChange();
}

void Fleet::SetAutoscalerSign(const std::string& source, bool shows) {
  const std::scoped_lock lock(mutex_);
  const bool had_none = autoscaler_signs_.empty();
  if (shows) {
    autoscaler_signs_.insert(source);
  } else {
    autoscaler_signs_.erase(source);
  }
  if (had_none != autoscaler_signs_.empty()) ++generation_;
}

bool Fleet::IsOpenEnded() const {
  const std::shared_lock lock(mutex_);
  return pools_.empty() && (settings_.fleet == FleetKind::kElastic ||
                            (settings_.fleet == FleetKind::kAuto && !autoscaler_signs_.empty()));
}

std::shared_ptr<const NodeClass> Fleet::ClassOfNode(const std::string& name) const {
  const std::shared_lock lock(mutex_);
  const auto member = members_.find(name);
  return member != members_.end() && member->second.IsPresent() ? member->second.node_class : nullptr;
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
    if (!member.IsPresent() || member.node_class.get() != &node_class) continue;
    if (const std::optional<string_view> hostname = member.labels.Find(kHostnameLabel))
      hostnames.emplace_back(*hostname);
  }
  return hostnames;
}

std::set<std::string> Fleet::Architectures() const {
  const std::shared_lock lock(mutex_);
  return architectures_;
}

Candidates Fleet::OnlyNode(const std::string& name) const {
  const std::shared_ptr<const NodeClass> node_class = ClassOfNode(name);
  return node_class ? Candidates{.groups = {{node_class, 1}}} : Candidates{.unprofiled = 1};
}

Candidates Fleet::CandidatesFor(const kube::Placement& placement, absl::Time now) const {
  const auto by_key = [](const auto& a, const auto& b) { return a != b && a->key < b->key; };
  std::map<std::shared_ptr<const NodeClass>, int, decltype(by_key)> counts;
  Candidates candidates;
  for (const auto& pool : pools_) {
    const auto& [label, value] = *pool->labels.begin();
    if (placement.MaySelect(label, value)) candidates.pools.push_back(pool);
    candidates.selects_a_pool |= placement.Selects("", StringMap{{label, value}, {"kubernetes.io/os", "linux"}});
  }
  const std::shared_lock lock(mutex_);
  for (const auto& [name, member] : members_) {
    if (member.IsForgotten(now) || !placement.Selects(name, member.labels) ||
        !std::ranges::all_of(member.taints, [&](const kube::Taint& taint) { return placement.Tolerates(taint); })) {
      continue;
    }
    (member.node_class ? counts[member.node_class] : candidates.unprofiled) += member.IsPresent() ? 1 : 0;
  }
  for (const auto& [node_class, present] : counts) candidates.groups.push_back({node_class, present});
  return candidates;
}

}  // namespace cudagate::policy

#include "cli/connect/inventory.h"

#include "absl/time/clock.h"
#include "policy/steering.h"

namespace cudagate::cli {
namespace {

std::string WhyUnlabelled(const Json& annotations) {
  if (annotations.contains(compat::kProblemAnnotation)) return StringAt(annotations, compat::kProblemAnnotation);
  if (!annotations.contains(compat::kProfileAnnotation)) return "cudagate's plugin has not run on it";
  return std::string(compat::ParseNodeProfile(StringAt(annotations, compat::kProfileAnnotation)).status().message());
}

}  // namespace

Inventory::Inventory(policy::Settings settings, const Json::array_t& nodes)
    : settings_(std::move(settings)), fleet_(settings_) {
  for (const auto& pool : fleet_.pools()) names_by_key_[pool->key] = "pool/" + pool->labels.begin()->second;
  for (const Json& node : nodes) {
    fleet_.Update(node, absl::Now());
    const std::string& name = StringAt(node, "metadata", "name");
    if (const auto node_class = fleet_.ClassOfNode(name)) {
      AddToClass(node, *node_class);
    } else if (policy::IsGpuNode(node, settings_)) {
      unlabelled_[name] = WhyUnlabelled(At(node, "metadata", "annotations"));
    }
  }
}

void Inventory::AddToClass(const Json& node, const policy::NodeClass& node_class) {
  const NodeProfile profile =
      compat::ParseNodeProfile(StringAt(node, "metadata", "annotations", compat::kProfileAnnotation))
          .value_or(policy::DiscoveredProfile(At(node, "metadata", "labels")).value_or(NodeProfile()));
  const std::string name = compat::ClassOf(profile);
  names_by_key_[node_class.key] = name;
  Class& members = classes_.try_emplace(name, Class{profile}).first->second;
  members.nodes.push_back(node);
  const auto describe = [](std::string* out, const GpuModel& gpu) {
    absl::StrAppend(out, gpu.count() > 0 ? absl::StrCat(gpu.count(), " x ") : "", gpu.product());
  };
  AppendNew(members.gpus, absl::StrJoin(profile.gpus(), " + ", describe));
}

std::string Inventory::NameOf(const policy::NodeClass& node_class) const { return names_by_key_.at(node_class.key); }

std::string Inventory::ClassOfNode(const std::string& name) const {
  const auto node_class = fleet_.ClassOfNode(name);
  return node_class ? NameOf(*node_class) : "";
}

kube::Placement Inventory::Unsteered(const kube::Placement& placement) const {
  return policy::WithoutSteering(placement, fleet_.pool_labels());
}

}  // namespace cudagate::cli

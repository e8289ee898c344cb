#include "cli/input/selection.h"

namespace cudagate::cli {
namespace {

StringMap LabelsOfPool(const policy::Pool& pool) {
  StringMap labels = compat::NodeLabels(pool.profile);
  labels[policy::kArchitectureLabel] = pool.profile.architecture();
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  labels[pool.label] = pool.value;
  return labels;
}

}  // namespace

Selection Selection::Of(const Selector& selector, const Json::array_t& nodes, const std::vector<policy::Pool>& pools) {
  Selection selection;
  for (const Json& node : nodes) {
    if (selector.Matches(AsStringMap(At(node, "metadata", "labels")))) selection.nodes.push_back(&node);
  }
  for (const policy::Pool& pool : pools) {
    const auto is_member = [&](const Json& node) { return At(node, "metadata", "labels", pool.label) == pool.value; };
    const bool at_zero = std::ranges::none_of(nodes, is_member);
    const bool has_selected_node =
        std::ranges::any_of(selection.nodes, [&](const Json* one) { return is_member(*one); });
    if (at_zero ? !selector.Matches(LabelsOfPool(pool)) : !has_selected_node) continue;
    selection.pools.push_back(pool);
    if (at_zero) selection.pools_at_zero.push_back(pool);
  }
  return selection;
}

std::unique_ptr<Inventory> Selection::AsInventory(const Inventory& whole) const {
  policy::Settings settings = whole.settings();
  // A list of pools is complete, so leaving them all out must not make room for any other node.
  if (!settings.pools.empty()) settings.fleet = policy::FleetKind::kFixed;
  settings.pools = pools;
  auto inventory = std::make_unique<Inventory>(std::move(settings), whole);
  for (const Json* node : nodes) inventory->Add(*node);
  return inventory;
}

}  // namespace cudagate::cli

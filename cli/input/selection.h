// The nodes and pools that -l selects.
#pragma once

#include <memory>
#include <vector>

#include "cli/connect/inventory.h"
#include "cli/input/selector.h"

namespace cudagate::cli {

using NodePointers = std::vector<const Json*>;

// It points into the nodes that it was made from.
struct Selection {
  // A pool goes with its nodes. One at zero is matched by its own label and by those that the plugin would give it.
  static Selection Of(const Selector& selector, const Json::array_t& nodes, const std::vector<policy::Pool>& pools);

  bool empty() const { return nodes.empty() && pools.empty(); }
  // As if the cluster had nothing else.
  std::unique_ptr<Inventory> AsInventory(const Inventory& whole) const;

  NodePointers nodes;
  std::vector<policy::Pool> pools;
  std::vector<policy::Pool> pools_at_zero;  // Those of `pools` that have no node.
};

inline constexpr char kNothingSelected[] = "--selector matches no GPU node or pool";

}  // namespace cudagate::cli

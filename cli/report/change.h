// Nodes and pools as they would be with another driver or GPU, and nodes that would be added.
#pragma once

#include <optional>
#include <string>

#include "cli/input/selection.h"

namespace cudagate::cli {

struct Hardware {
  std::optional<compat::Version> driver;
  std::optional<GpuModel> gpu;
};

// A new GPU without a driver keeps the present one if that knows it, and otherwise gets the first that does.
struct Change {
  static Change Of(const NodeProfile& before, const Hardware& hardware);
  // One node that stands for new ones. It is like what is selected, or like all nodes if that is a group that is new.
  static Change Addition(const Selector& selector, const Json::array_t& nodes, const std::vector<policy::Pool>& pools,
                         const Hardware& hardware);

  // The node with the new profile, and the labels that the plugin would give it.
  Json AppliedTo(Json node) const;

  std::string before;  // "Tesla V100, driver 535.104.05". Empty for an addition.
  std::string after;
  std::string unsupported;  // Why the driver cannot drive the GPU, if it cannot.
  NodeProfile profile;      // The new one.
  Json added_node;
};

}  // namespace cudagate::cli

// A class of nodes as it would be with another driver or GPU.
#pragma once

#include <optional>
#include <string>

#include "cli/connect/inventory.h"

namespace cudagate::cli {

struct Hardware {
  std::optional<compat::Version> driver;
  std::optional<GpuModel> gpu;
};

struct Change {
  // A new GPU without a driver keeps the nodes' own if that knows it, and otherwise gets the first that does.
  static Change Of(const Inventory::Class& members, const Hardware& hardware);

  std::string before;  // "Tesla V100, driver 535.104.05"
  std::string after;
  std::string unsupported;  // Why the driver cannot drive the GPU, if it cannot.
  Json::array_t nodes;      // With the new profile, and the labels that the plugin would give them.
};

}  // namespace cudagate::cli

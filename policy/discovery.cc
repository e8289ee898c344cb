#include "policy/discovery.h"

#include "compat/inputs/node.h"

namespace cudagate::policy {
namespace {

// Joins the labels PREFIX.PART as far as they go.
std::string Dotted(const Json& labels, string_view prefix, std::initializer_list<const char*> parts) {
  Strings values;
  for (const char* part : parts) values.push_back(StringAt(labels, absl::StrCat("nvidia.com/", prefix, ".", part)));
  values.erase(std::ranges::find(values, ""), values.end());
  return values.size() < 2 ? "" : absl::StrJoin(values, ".");
}

}  // namespace

std::optional<NodeProfile> DiscoveredProfile(const Json& labels) {
  std::string driver = Dotted(labels, "cuda.driver-version", {"major", "minor", "revision"});
  // "Runtime" is the driver's CUDA, despite its name.
  std::string cuda = Dotted(labels, "cuda.runtime-version", {"major", "minor"});
  // The names that older releases use.
  if (driver.empty()) driver = Dotted(labels, "cuda.driver", {"major", "minor", "rev"});
  if (cuda.empty()) cuda = Dotted(labels, "cuda.runtime", {"major", "minor"});
  if (!compat::Version::Parse(driver)) return std::nullopt;
  NodeProfile profile;
  profile.set_format_version(compat::kNodeFormatVersion);
  profile.set_driver_version(driver);
  profile.set_cuda_version(cuda);
  profile.set_architecture(StringAt(labels, kArchitectureLabel));
  GpuModel& gpu = *profile.add_gpus();
  gpu.set_product(StringAt(labels, kDiscoveredProduct));
  gpu.set_compute_capability(Dotted(labels, "gpu.compute", {"major", "minor"}));
  return profile;
}

}  // namespace cudagate::policy

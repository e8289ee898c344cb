#include "cli/report/change.h"

#include "base/proto_json.h"
#include "compat/facts/drivers.h"

namespace cudagate::cli {
namespace {

const compat::Architecture* ArchitectureOf(const GpuModel& gpu) {
  return compat::FindArchitecture(compat::Version::Parse(gpu.compute_capability()).value_or(compat::Version()));
}

std::string NameOfGpu(const GpuModel& gpu) {
  return gpu.product().empty() ? "capability " + gpu.compute_capability() : gpu.product();
}

// None if `driver` is recent enough, or the tables do not tell.
std::optional<compat::Version> DriverNeededBy(const GpuModel& gpu, const compat::Version& driver) {
  const compat::Architecture* architecture = ArchitectureOf(gpu);
  if (architecture == nullptr) return std::nullopt;
  const auto first = std::ranges::find(compat::Releases(), architecture->first_cuda, &compat::Release::cuda);
  if (first == compat::Releases().end() || driver.major() >= first->driver.major()) return std::nullopt;
  return first->driver;
}

std::string WhyUnsupported(const NodeProfile& profile, const compat::Version& driver) {
  for (const GpuModel& gpu : profile.gpus()) {
    if (const auto needed = DriverNeededBy(gpu, driver))
      return absl::StrCat(NameOfGpu(gpu), " needs driver ", needed->ToString(), " or later");
    const compat::Architecture* architecture = ArchitectureOf(gpu);
    if (architecture != nullptr && architecture->last_branch.value_or(driver.major()) < driver.major())
      return absl::StrCat("the last driver branch for ", NameOfGpu(gpu), " is ", *architecture->last_branch);
  }
  return "";
}

std::string DescribeHardware(const NodeProfile& profile) {
  Strings gpus;
  for (const GpuModel& gpu : profile.gpus()) gpus.push_back(NameOfGpu(gpu));
  return absl::StrCat(absl::StrJoin(gpus, " + "), ", driver ", profile.driver_version());
}

Json Relabelled(Json node, const NodeProfile& profile, const StringMap& labels) {
  node["metadata"]["annotations"][compat::kProfileAnnotation] = ToStoredJson(profile);
  for (const auto& [key, value] : labels) {
    node["metadata"]["labels"][key] = value;
    if (value.empty()) node["metadata"]["labels"].erase(key);
  }
  return node;
}

}  // namespace

Change Change::Of(const Inventory::Class& members, const Hardware& hardware) {
  NodeProfile profile = members.profile;
  compat::Version driver = compat::Version::Parse(profile.driver_version()).value_or(compat::Version());
  if (hardware.gpu) {
    profile.clear_gpus();
    *profile.add_gpus() = *hardware.gpu;
    driver = DriverNeededBy(*hardware.gpu, driver).value_or(driver);
  }
  driver = hardware.driver.value_or(driver);
  if (driver.ToString() != profile.driver_version()) profile.clear_cuda_version();
  profile.set_driver_version(driver.ToString());

  // The profile leaves CUDA open, so that a bare branch is judged at both of its ends. The labels need a value.
  NodeProfile labelled = profile;
  if (const auto cuda = compat::Node::FromProfile(profile).Cuda()) labelled.set_cuda_version(cuda->ToString());
  const StringMap labels = compat::NodeLabels(labelled);
  Change change{DescribeHardware(members.profile), DescribeHardware(profile), WhyUnsupported(profile, driver)};
  for (const Json& node : members.nodes) change.nodes.push_back(Relabelled(node, profile, labels));
  return change;
}

}  // namespace cudagate::cli

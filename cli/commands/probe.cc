// cudagate probe
#include <iostream>

#include "base/proto_json.h"
#include "base/status.h"
#include "cli/commands/commands.h"
#include "cli/report/output.h"
#include "compat/inputs/labels.h"
#include "machine/machine.h"

namespace cudagate::cli {

int Probe(const MachineFlags& machine, const std::string& output) {
  const absl::StatusOr<NodeProfile> profile = machine::ProbeMachine({machine.host_root, machine.driver_root});
  if (!profile.ok()) return Complain(Within("cannot use NVML", profile.status()), kExitUnknown);
  if (output == "json") {
    std::cout << ToPrintedJson(*profile);
    return kExitRuns;
  }
  const auto known = [](const std::string& fact) { return fact.empty() ? "unknown" : fact; };
  std::cout << "Driver " << profile->driver_version() << ", CUDA " << known(profile->cuda_version()) << '\n';
  for (const GpuModel& gpu : profile->gpus()) {
    std::cout << gpu.count() << " x " << gpu.product() << ", capability " << known(gpu.compute_capability())
              << ", brand " << known(gpu.brand()) << '\n';
  }
  std::cout << "Runtime " << known(profile->runtime()) << ", toolkit " << known(profile->toolkit_version())
            << (profile->compat_mode().empty() ? "" : ", compat mode ") << profile->compat_mode() << "\n\n";
  for (const auto& [key, value] : compat::NodeLabels(*profile)) {
    if (!value.empty()) std::cout << key << '=' << value << '\n';
  }
  return kExitRuns;
}

}  // namespace cudagate::cli

#include "compat/verdict/fixes.h"

#include <set>

#include "base/paths.h"
#include "compat/facts/drivers.h"
#include "compat/verdict/code_rules.h"

namespace cudagate::compat {
namespace {

// Errors 803 and 804 are findings of their own, which no other build would mend.
bool RunsCleanly(const Judge& judge, const Component& component, const LibcudaSearch& search, const Node& node) {
  return std::ranges::all_of(PlausibleHosts(node, node.gpus.front(), judge.landmarks()), [&](const Host& host) {
    return std::ranges::all_of(search.ChoicesOn(host), [&](const LibcudaChoice& choice) {
      DriverState driver = Initialize(choice, host);
      if (driver.error != InitError::kNone) driver = Initialize({}, host);
      return !choice.expected || CodeFaults(component, host, driver).empty();
    });
  });
}

// The smallest step up from the installed version, else the smallest step down; on the most nodes if none suits all.
std::optional<std::string> TorchFix(const Judge& judge, const GpuFault& entry, const std::vector<Node>& nodes) {
  const Component& installed = *entry.fault.component;
  const Version release = Version::ParseStart(installed.version).value_or(Version()).Truncated(2);
  std::vector<TorchWheel> wheels = PublishedWheels(entry.workload->architecture);
  const auto not_older =
      std::ranges::find_if(wheels, [&](const TorchWheel& wheel) { return wheel.name.version >= release; });
  std::reverse(wheels.begin(), not_older);
  std::ranges::rotate(wheels, not_older);
  const TorchWheel* best = nullptr;
  size_t most = 0;
  for (auto wheel = wheels.begin(); wheel != wheels.end() && most < nodes.size(); ++wheel) {
    const Component candidate = DeclaredTorch(wheel->name, entry.workload->architecture);
    const size_t suited = std::ranges::count_if(
        nodes, [&](const Node& node) { return RunsCleanly(judge, candidate, installed.libcuda, node); });
    if (suited > most) std::tie(best, most) = std::pair(&*wheel, suited);
  }
  if (best == nullptr) return std::nullopt;
  return absl::StrCat("use torch==", best->name.ToString(), " from https://download.pytorch.org/whl/",
                      best->name.variant, most < nodes.size() ? ", which runs on some of these nodes" : "");
}

bool DependsOnDriver(const Fault& fault) {
  return IsOneOf(fault.Kind().code,
                 {"compat-unsupported-gpu", "compat-driver-mismatch", "driver-too-old", "ptx-too-new"});
}

// The lowest upgrade after which the fault is gone, and no other of that code has taken its place.
std::optional<std::string> DriverFix(const Judge& judge, const GpuFault& entry, const std::vector<Node>& nodes) {
  const Fault& fault = entry.fault;
  const auto remains = [&](const GpuFault& other) {
    const bool same_code = other.fault.component == fault.component || other.fault.libcuda != nullptr;
    return other.fault.IsSameAs(fault) ||
           (same_code && DependsOnDriver(other.fault) && (other.fault.IsFatal() || fault.component != nullptr));
  };
  const auto mends = [&](const Version& driver) {
    return std::ranges::all_of(nodes, [&](Node node) {
      if (node.driver >= driver) return false;
      node.driver = driver;
      node.cuda.reset();
      return std::ranges::none_of(judge.FaultsOnNode(node).entries, remains);
    });
  };
  std::vector<Version> drivers = DriversFor(nodes.front().gpus.front());
  for (const Node& node : nodes) {
    std::erase_if(drivers, [own = DriversFor(node.gpus.front())](const Version& one) { return !Contains(own, one); });
  }
  const auto lowest = std::ranges::find_if(drivers, mends);
  if (lowest == drivers.end()) return std::nullopt;
  return absl::StrCat("upgrade the driver to ", lowest->ToString(),
                      std::all_of(lowest + 1, drivers.end(), mends) ? " or later" : "");
}

std::string RebuildFix(const GpuFault& entry, const std::vector<Node>& nodes) {
  const Fault& fault = entry.fault;
  if (fault.reason == Reason::kCpuOnly || fault.reason == Reason::kWrongVendor) {
    if (const string_view install = fault.component->framework->cuda_install; !install.empty())
      return std::string(install);
  }
  if (fault.reason == Reason::kZstd) return "rebuild with nvcc --compress-mode=speed";
  std::set<int> targets;
  std::optional<Version> cuda;
  for (const Node& node : nodes) {
    if (const auto& capability = node.gpus.front().capability) targets.insert(SmOf(*capability));
    const std::optional<Version> own = node.Cuda();
    if (own && (!cuda || own < cuda)) cuda = own;
  }
  if (fault.reason == Reason::kCudaTooNew) {
    if (!cuda) return "use a build for an older CUDA";
    const bool any_minor = cuda->major() >= 11 && cuda->major() < fault.build->cuda.major();
    return absl::StrCat("use a build for CUDA ",
                        any_minor ? absl::StrCat(cuda->major(), ".x") : cuda->ToString() + " or older");
  }
  return absl::StrCat("use a CUDA build with code for ",
                      targets.empty() ? "this GPU" : "sm_" + absl::StrJoin(targets, " and sm_"));
}

bool RunsEverywhere(const Judge& judge, const Component& component, const LibcudaSearch& search,
                    const std::vector<Node>& nodes) {
  return std::ranges::all_of(nodes, [&](const Node& node) { return RunsCleanly(judge, component, search, node); });
}

std::string CompatFix(const Judge& judge, const GpuFault& entry, const std::vector<Node>& nodes) {
  const bool suffices = std::ranges::all_of(entry.workload->components, [&](const Component& component) {
    return component.role != Component::Role::kMain || RunsEverywhere(judge, component, {}, nodes);
  });
  return absl::StrCat("remove ", DirName(entry.fault.libcuda->path()), " from the image",
                      suffices ? "" : " and use a build that runs without it");
}

std::string BuildFix(const Judge& judge, const GpuFault& entry, const std::vector<Node>& nodes) {
  const Fault& fault = entry.fault;
  if (fault.file != nullptr && (fault.component->ignores_ptx || fault.component->ignores_cubins) &&
      std::ranges::any_of(fault.file->targets, [&](const Target& target) {
        return entry.gpu.capability && Serves(target, *entry.gpu.capability, fault.build->cuda);
      })) {
    return absl::StrCat("unset ", fault.component->ignores_ptx ? "CUDA_DISABLE_PTX_JIT" : "CUDA_FORCE_PTX_JIT");
  }
  if (fault.reason == Reason::kCudaTooNew &&
      RunsEverywhere(judge, *fault.component, fault.component->libcuda.ThroughBash(), nodes)) {
    return "start it through the image's entrypoint (args, not command) or bash, which load the image's compat library";
  }
  const std::optional<std::string> wheel = fault.component->IsTorch() ? TorchFix(judge, entry, nodes) : std::nullopt;
  return wheel ? *wheel : RebuildFix(entry, nodes);
}

std::string Either(const std::string& first, const std::optional<std::string>& second) {
  return second ? absl::StrCat(first, ", or ", *second) : first;
}

}  // namespace

std::vector<Version> DriversFor(const Gpu& gpu) {
  const Architecture* architecture = gpu.capability ? FindArchitecture(*gpu.capability) : nullptr;
  std::vector<Version> drivers;
  for (const Release& release : Releases()) {
    if (architecture != nullptr && (release.cuda < architecture->first_cuda ||
                                    release.driver.major() > architecture->last_branch.value_or(9999))) {
      continue;
    }
    drivers.push_back(release.driver);
    const std::optional<Version> floor = LowestDriverFor(release.cuda.Next());
    if (floor && floor->major() == release.driver.major()) AppendNew(drivers, *floor);
  }
  return drivers;
}

std::string FixFor(const Judge& judge, const GpuFault& entry, const std::vector<Node>& nodes) {
  const Fault& fault = entry.fault;
  switch (fault.reason) {
    case Reason::kWrongPlatform:
      return absl::StrCat("build the image for linux/", nodes.front().architecture);
    case Reason::kCudaRequest:
    case Reason::kDriverRequest:
      return Either("change the annotation", DriverFix(judge, entry, nodes));
    case Reason::kCapabilityRequest:
      return "change the annotation, or add a node with such a GPU";
    case Reason::kCpuOnly:
    case Reason::kWrongVendor:
      return Either(BuildFix(judge, entry, nodes), "stop requesting a GPU");
    case Reason::kCompatGpu:
    case Reason::kCompatDroppedGpu:
    case Reason::kCompatBranch:
      return Either(CompatFix(judge, entry, nodes), DriverFix(judge, entry, nodes));
    case Reason::kCompatOlder:
      return absl::StrCat("remove ", DirName(fault.libcuda->path()),
                          " from LD_LIBRARY_PATH, LD_PRELOAD and /etc/ld.so.conf.d");
    case Reason::kRequirement:
      return Either("set NVIDIA_DISABLE_REQUIRE=1 if nothing else is reported", DriverFix(judge, entry, nodes));
    case Reason::kCudaTooNew:
    case Reason::kZstd:
    case Reason::kPtxTooNew:
      return Either(BuildFix(judge, entry, nodes), DriverFix(judge, entry, nodes));
    case Reason::kNoCode:
    case Reason::kPreAmpereMath:
    case Reason::kPtxJit:
      return BuildFix(judge, entry, nodes);
    case Reason::kInstallation:
      return fault.install_finding->fix;
  }
  return "";
}

}  // namespace cudagate::compat

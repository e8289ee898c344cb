#include "plugin/offer.h"

#include "base/paths.h"

namespace cudagate::plugin {
namespace {

using Grant = v1beta1::ContainerAllocateResponse;

constexpr char kVisibleDevices[] = "NVIDIA_VISIBLE_DEVICES";

class DriverGrants {
 public:
  DriverGrants(const machine::HostFiles& host, const OfferOptions& options)
      : host_(host), options_(options), driver_(machine::FindDriver(host)) {}

  // False if the node has no such device.
  bool AddDevice(const std::string& name, Grant& grant) const {
    // A containerized driver makes its device nodes below its own root.
    for (const std::string& root : {driver_ ? driver_->root : "/", std::string("/")}) {
      const std::string path = JoinPath(root, "dev/" + name);
      if (!host_.Has(path)) continue;
      v1beta1::DeviceSpec& device = *grant.add_devices();
      device.set_container_path("/dev/" + name);
      device.set_host_path(ForRuntime(path));
      device.set_permissions("rw");
      return true;
    }
    return false;
  }

  // File by file, since the directory may hold the node's other libraries too. The place is GKE's, which CUDA
  // images have on LD_LIBRARY_PATH and PATH.
  void AddFiles(const std::string& version, Grant& grant) const {
    if (!driver_) return;
    const string_view libraries = DirName(driver_->nvml);
    for (const std::string& name : host_.List(libraries)) {
      const auto file = machine::ResolveInDriver(host_, driver_->root, JoinPath(libraries, name));
      if (file && absl::EndsWith(*file, ".so." + version)) AddMount(*file, "/usr/local/nvidia/lib64/" + name, grant);
    }
    // The last two are Talos's and older Bottlerocket's.
    for (const char* directory : {"usr/bin", "bin", "usr/local/bin", "usr/libexec/nvidia/tesla/bin"}) {
      const std::string path = JoinPath(JoinPath(driver_->root, directory), "nvidia-smi");
      const auto file = machine::ResolveInDriver(host_, driver_->root, path);
      if (!file) continue;
      AddMount(*file, "/usr/local/nvidia/bin/nvidia-smi", grant);
      return;
    }
  }

 private:
  std::string ForRuntime(const std::string& path) const { return CleanPath(options_.host_root + path); }

  void AddMount(const std::string& from, const std::string& to, Grant& grant) const {
    v1beta1::Mount& mount = *grant.add_mounts();
    mount.set_host_path(ForRuntime(from));
    mount.set_container_path(to);
    mount.set_read_only(true);
  }

  const machine::HostFiles& host_;
  const OfferOptions& options_;
  const std::optional<machine::DriverFiles> driver_;
};

}  // namespace

absl::StatusOr<Grant> Offer::Allocate(const v1beta1::ContainerAllocateRequest& request) const {
  Grant grant;
  (*grant.mutable_envs())[kVisibleDevices] = absl::StrJoin(request.devices_ids(), ",");
  grant.MergeFrom(for_any_gpu);
  for (const std::string& uuid : request.devices_ids()) {
    const auto own = by_uuid.find(uuid);
    if (own == by_uuid.end()) return absl::InvalidArgumentError("this node offers no GPU " + Quoted(uuid));
    grant.MergeFrom(own->second);
  }
  return grant;
}

Offer OfferOf(const TrackedGpus& gpus, const std::string& driver_version, const machine::HostFiles& host,
              const OfferOptions& options) {
  const DriverGrants driver(host, options);
  Offer offer;
  // CUDA images ask for every GPU, which a toolkit on the node would grant.
  if (options.allocation != Allocation::kEnvironment) (*offer.for_any_gpu.mutable_envs())[kVisibleDevices] = "void";
  if (options.allocation == Allocation::kDeviceSpecs) {
    for (const char* name : {"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-modeset"})
      driver.AddDevice(name, offer.for_any_gpu);
    driver.AddFiles(driver_version, offer.for_any_gpu);
  }
  for (const auto& [uuid, gpu] : gpus) {
    if (gpu.device.in_mig_mode) continue;
    Grant& grant = offer.by_uuid[uuid];
    bool usable = gpu.problem.empty();
    if (options.allocation == Allocation::kCdi) grant.add_cdi_devices()->set_name("nvidia.com/gpu=" + uuid);
    if (options.allocation == Allocation::kDeviceSpecs) {
      usable &= gpu.device.minor && driver.AddDevice(absl::StrCat("nvidia", *gpu.device.minor), grant);
    }
    v1beta1::Device& device = *offer.devices.add_devices();
    device.set_id(uuid);
    device.set_health(usable ? "Healthy" : "Unhealthy");
    if (gpu.device.numa_node) device.mutable_topology()->add_nodes()->set_id(*gpu.device.numa_node);
  }
  return offer;
}

}  // namespace cudagate::plugin

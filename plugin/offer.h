// What the kubelet is offered, and what a container gets. It is worked out in advance, so that allocating asks
// neither NVML nor the disk, and a sick GPU cannot fail a request for another.
#pragma once

#include <map>
#include <string>

#include "plugin/health.h"
#include "proto/device_plugin.pb.h"

namespace cudagate::plugin {

enum class Allocation {
  kEnvironment,  // NVIDIA_VISIBLE_DEVICES, for the NVIDIA Container Toolkit.
  kCdi,          // nvidia.com/gpu=UUID, from a CDI spec on the node.
  kDeviceSpecs,  // Device nodes and the driver's files, with no toolkit.
};

struct OfferOptions {
  Allocation allocation = Allocation::kEnvironment;
  std::string host_root = "/";  // Where the host's files lie for the container runtime.
};

struct Offer {
  v1beta1::ListAndWatchResponse devices;
  v1beta1::ContainerAllocateResponse for_any_gpu;
  std::map<std::string, v1beta1::ContainerAllocateResponse> by_uuid;

  absl::StatusOr<v1beta1::ContainerAllocateResponse> Allocate(const v1beta1::ContainerAllocateRequest& request) const;
};

// GPUs in MIG mode are left out.
Offer OfferOf(const TrackedGpus& gpus, const std::string& driver_version, const machine::HostFiles& host,
              const OfferOptions& options);

}  // namespace cudagate::plugin

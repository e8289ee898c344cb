// Offers GPUs to the kubelet through the device plugin API, and allocates them.
#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "base/text.h"

namespace cudagate::plugin {

inline constexpr char kResourceName[] = "nvidia.com/gpu";

// One thread calls it; gRPC's own threads answer the kubelet, from memory only.
class Advertiser {
 public:
  // `directory` holds the kubelet's socket, and gets ours.
  static std::unique_ptr<Advertiser> Create(const std::string& directory);
  virtual ~Advertiser() = default;

  // A GPU that was offered before and is not among these becomes unhealthy.
  virtual void SetGpus(const Strings& uuids) = 0;

  // Call it often: it registers again once the kubelet has restarted, and otherwise costs two stat calls.
  virtual absl::Status EnsureRegistered() = 0;
};

}  // namespace cudagate::plugin

// Which of a pod's DRA claims bring an NVIDIA GPU. Thread-safe.
#pragma once

#include <memory>

#include "base/cache.h"
#include "webhook/settings.h"

namespace cudagate::webhook {

class Claims {
 public:
  // `settings` must outlive it.
  Claims(kube::Client client, const Settings& settings) : client_(std::move(client)), settings_(settings) {}

  // `claim` is an entry of the pod's resourceClaims, and `request` the part that a container takes, or empty for all.
  // False if it cannot be read by `deadline`.
  bool BringsGpu(const std::string& name_space, const Json& claim, const std::string& request, absl::Time deadline);

 private:
  std::shared_ptr<const Json> Read(const std::string& path, absl::Time deadline);

  const kube::Client client_;
  const Settings& settings_;
  Cache<std::shared_ptr<const Json>> objects_{1000, absl::Seconds(10)};
};

// The same for a ResourceClaim's spec, in any version of its API.
bool SpecBringsGpu(const Json& spec, const std::string& request, const Strings& gpu_classes);

}  // namespace cudagate::webhook

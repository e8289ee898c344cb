// Deletes the CudaImage objects that no pod has used for a while. Thread-safe.
#pragma once

#include <thread>

#include "base/cache.h"
#include "image/reference.h"
#include "kube/client.h"

namespace cudagate::webhook {

// Runs until it is destroyed.
class Collector {
 public:
  Collector(kube::Client client, absl::Duration retention);

  // Notes that a pod has asked for this image. It seldom writes.
  void Touch(const image::Digest& digest);

 private:
  absl::Status Collect() const;

  const kube::Client client_;
  const absl::Duration retention_;
  Cache<bool> touched_;
  std::jthread thread_;
};

}  // namespace cudagate::webhook

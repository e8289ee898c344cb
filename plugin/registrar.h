// Keeps the plugin registered with the kubelet, unless another plugin serves the GPUs.
#pragma once

#include <thread>

#include "plugin/advertiser.h"
#include "plugin/reporter.h"

namespace cudagate::plugin {

// It has a thread of its own, so that neither NVML nor the API server can delay it.
class Registrar {
 public:
  // `reporter` must outlive it. After a rival has gone it waits for `patience`, in case that was only a restart.
  Registrar(const std::string& directory, Offer first, machine::HostFiles host, absl::Duration patience,
            Reporter& reporter);

  void SetOffer(Offer offer) { advertiser_->SetOffer(std::move(offer)); }

 private:
  void Step();

  const std::unique_ptr<Advertiser> advertiser_;
  const machine::HostFiles host_;
  const absl::Duration patience_;
  Reporter& reporter_;
  absl::Time rival_seen_ = absl::InfinitePast();
  std::jthread thread_;
};

}  // namespace cudagate::plugin

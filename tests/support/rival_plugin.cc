// Another device plugin that serves one GPU as nvidia.com/gpu, until it is ended.
#include <unistd.h>

#include "plugin/advertiser.h"

int main() {
  const auto advertiser = cudagate::plugin::Advertiser::Create("/var/lib/kubelet/device-plugins", "other-vendor.sock");
  advertiser->SetOffer(cudagate::plugin::OfferOf({{"card0", {}}}, "", {}, {}));
  return advertiser->Register().ok() ? pause() : 1;
}

#include "plugin/registrar.h"

#include "absl/time/clock.h"
#include "base/sleep.h"
#include "serve/log.h"

namespace cudagate::plugin {

Registrar::Registrar(const std::string& directory, Offer first, machine::HostFiles host, absl::Duration patience,
                     Reporter& reporter)
    : advertiser_(Advertiser::Create(directory)), host_(std::move(host)), patience_(patience), reporter_(reporter) {
  advertiser_->SetOffer(std::move(first));
  thread_ = std::jthread([this](const std::stop_token& stop) {
    do {
      Step();
    } while (SleepFor(absl::Seconds(1), stop));
  });
}

void Registrar::Step() {
  if (advertiser_->IsRegistered()) return;
  // The kubelet would accept both, and drop both when either left.
  const std::optional<std::string> rival =
      machine::HasDraDriver(host_).value_or(false) ? "NVIDIA's DRA driver" : advertiser_->FindRival();
  if (rival) {
    rival_seen_ = absl::Now();
    reporter_.Warn(
        "GpusServedByAnother",
        absl::StrCat("not offering ", kResourceName, ", because another plugin serves the GPUs (", *rival,
                     "), and a live hand-over would take them to zero. Remove it, or set plugin.advertise=false"));
  }
  if (absl::Now() - rival_seen_ < patience_) return;
  reporter_.Warn("GpusServedByAnother", "");
  const absl::Status status = advertiser_->Register();
  reporter_.Log("cannot register with the kubelet; retrying", status);
  if (status.ok()) serve::LogInfo("registered with the kubelet", {{"resource", kResourceName}});
}

}  // namespace cudagate::plugin

#include "plugin/agent.h"

#include "absl/time/clock.h"
#include "base/sleep.h"
#include "plugin/labeller.h"
#include "plugin/nvml.h"
#include "serve/log.h"

namespace cudagate::plugin {

Agent::Agent(kube::Client client, AgentOptions options)
    : client_(std::move(client)),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Agent::Run(const std::stop_token& stop) {
  absl::Time next_probe = absl::InfinitePast();
  do {
    if (absl::Now() >= next_probe) {
      const absl::Duration pause =
          Refresh() ? options_.probe_interval : std::min(options_.probe_interval, absl::Seconds(5));
      next_probe = absl::Now() + pause;
    }
    if (advertiser_) Report("cannot register with the kubelet; retrying", advertiser_->EnsureRegistered());
    pulse_.Beat();
  } while (SleepFor(absl::Seconds(1), stop));
}

bool Agent::Refresh() {
  absl::StatusOr<Machine> machine = ProbeMachine(options_.driver_root);
  Report("cannot use NVML; retrying", machine.status());
  std::optional<NodeProfile> profile;
  if (machine.ok()) {
    profile = machine->profile;
    profile->set_runtime(options_.runtime);
    profile->set_toolkit_version(options_.toolkit_version);
  }
  // Labels go first, so that no pod lands here unjudged; but pods wait for registration, so not for long.
  // Stale labels could cause a false rejection, so they go with the driver. A node without one then stays quiet.
  absl::Status labelled;
  if (profile || !withdrawn_)
    labelled = LabelNode(client_.Until(absl::Now() + absl::Seconds(3)), options_.node_name, profile);
  withdrawn_ = !profile && labelled.ok();
  Report("cannot label the node; retrying", labelled);
  if (options_.advertise && machine.ok() && !advertiser_) advertiser_ = Advertiser::Create(options_.kubelet_directory);
  if (advertiser_) advertiser_->SetGpus(machine.ok() ? machine->gpu_uuids : Strings());
  return machine.ok() && labelled.ok();
}

void Agent::Report(const std::string& trouble, const absl::Status& status) {
  if (std::exchange(reported_[trouble], status) != status && !status.ok())
    serve::LogWarning(trouble, {{"error", status.message()}});
}

}  // namespace cudagate::plugin

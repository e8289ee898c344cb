// The plugin's loop: probe, label, advertise.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "kube/client.h"
#include "plugin/advertiser.h"
#include "serve/lifecycle.h"

namespace cudagate::plugin {

struct AgentOptions {
  std::string node_name;
  std::string driver_root;
  std::string runtime;
  std::string toolkit_version;
  bool advertise = false;
  std::string kubelet_directory = "/var/lib/kubelet/device-plugins";
  absl::Duration probe_interval = absl::Seconds(30);
};

// Runs on a thread of its own until it is destroyed. It never gives up: every failure is logged once and retried.
class Agent {
 public:
  Agent(kube::Client client, AgentOptions options);

  // False once a call has hung, most likely in NVML.
  bool IsAlive() const { return pulse_.BeatWithin(absl::Minutes(2)); }

 private:
  void Run(const std::stop_token& stop);
  // False if it is worth trying again soon.
  bool Refresh();
  void Report(const std::string& trouble, const absl::Status& status);

  const kube::Client client_;
  const AgentOptions options_;
  std::unique_ptr<Advertiser> advertiser_;  // Null until there are GPUs to offer.
  bool withdrawn_ = false;
  std::map<std::string, absl::Status> reported_;
  serve::Pulse pulse_;
  std::jthread thread_;
};

}  // namespace cudagate::plugin

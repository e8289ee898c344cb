// A kubeconfig's `exec` credential plugin, such as those of GKE, EKS and AKS.
#pragma once

#include "kube/client.h"

namespace cudagate::cli {

// Adds the token or the client certificate that the plugin prints to `config`, which describes `cluster` already.
absl::Status RunExecPlugin(const Json& exec, const Json& cluster, kube::Config& config);

}  // namespace cudagate::cli

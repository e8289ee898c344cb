// The policy that applies in a cluster, as the daemons' flags. Saved `nodes` files have it in that form.
#pragma once

#include "kube/client.h"
#include "policy/settings.h"

namespace cudagate::cli {

// For a cluster that publishes none: the defaults, the namespaces whose label turns cudagate off, and whether there is
// an autoscaler.
Strings AssumedPolicy(const kube::Client& client, const Json::array_t& nodes);

// Flags that this release does not know are ignored.
absl::StatusOr<policy::Settings> SettingsOf(Strings policy);

}  // namespace cudagate::cli

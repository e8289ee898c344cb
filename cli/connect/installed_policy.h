// The policy that cudagate was installed with, as the webhook's own flags.
#pragma once

#include "kube/client.h"
#include "policy/settings.h"

namespace cudagate::cli {

// Without the chart's flags if cudagate is not installed, or the user may not see it. What the webhook learns by
// watching becomes flags too: the namespaces whose label turns it off, and whether there is an autoscaler.
Strings InstalledPolicy(const kube::Client& client, const Json::array_t& nodes);

// Flags that this release does not know are ignored.
absl::StatusOr<policy::Settings> SettingsOf(Strings policy);

}  // namespace cudagate::cli

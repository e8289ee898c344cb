// The policy that cudagate was installed with, as the webhook's own flags.
#pragma once

#include "kube/client.h"
#include "webhook/settings.h"

namespace cudagate::cli {

// Empty, for the defaults, if cudagate is not installed or the user may not see it. A namespace whose label turns
// cudagate off counts as exempt.
Strings InstalledPolicy(const kube::Client& client);

// Flags that this release does not know are ignored.
absl::StatusOr<webhook::Settings> SettingsOf(Strings policy);

}  // namespace cudagate::cli

// The credentials that a node would try for a pod's image. Thread-safe.
#pragma once

#include <list>

#include "image/source/credential_provider.h"
#include "policy/settings.h"

namespace cudagate::cluster {

class PullCredentials {
 public:
  // `settings` must outlive it.
  PullCredentials(kube::Client client, const policy::RegistrySettings& settings);

  // The pod's own first, then the chart's, then those of the providers. Like the kubelet, it goes on without a source
  // that cannot be used, and notes the first such in `problem`.
  std::vector<image::Credential> For(const image::Reference& reference, const std::string& name_space,
                                     const Strings& pull_secrets, absl::Status& problem);

 private:
  absl::Status AddPodSecret(const std::string& name_space, const std::string& name, image::Keyring& keyring) const;

  const kube::Client client_;
  const policy::RegistrySettings& settings_;
  std::list<image::CredentialProvider> providers_;
};

}  // namespace cudagate::cluster

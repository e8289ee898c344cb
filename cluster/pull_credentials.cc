#include "cluster/pull_credentials.h"

#include "kube/objects.h"

namespace cudagate::cluster {
namespace {

// Read each time, since the kubelet renews the files.
absl::Status AddMountedSecret(const std::string& directory, image::Keyring& keyring) {
  absl::StatusOr<std::string> config = ReadFile(directory + "/.dockercfg");
  if (!config.ok()) config = ReadFile(directory + "/.dockerconfigjson");
  return config.ok() ? keyring.Add(*config) : config.status();
}

}  // namespace

PullCredentials::PullCredentials(kube::Client client, const policy::RegistrySettings& settings)
    : client_(std::move(client)), settings_(settings) {
  for (const std::string& config : settings.providers) {
    providers_.emplace_back(ParseJson(config).value_or(Json()), settings.provider_directory);
  }
}

absl::Status PullCredentials::AddPodSecret(const std::string& name_space, const std::string& name,
                                           image::Keyring& keyring) const {
  const Strings& readable = settings_.secret_namespaces;
  if (!settings_.reads_pod_secrets || (!readable.empty() && !Contains(readable, name_space))) {
    return absl::PermissionDeniedError("the chart does not let cudagate read this namespace's secrets");
  }
  ASSIGN_OR_RETURN(const Json secret, client_.Get(kube::PathOf("v1", "secrets", name_space, name)));
  const std::string& type = StringAt(secret, "type");
  if (!IsOneOf(type, {"kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"})) {
    return absl::InvalidArgumentError("its type is not kubernetes.io/dockerconfigjson");
  }
  return keyring.Add(kube::SecretData(secret, type == "kubernetes.io/dockercfg" ? ".dockercfg" : ".dockerconfigjson"));
}

std::vector<image::Credential> PullCredentials::For(const image::Reference& reference, const std::string& name_space,
                                                    const Strings& pull_secrets, absl::Status& problem) {
  image::Keyring own;
  for (const std::string& name : pull_secrets) {
    problem.Update(Within("pull secret " + Quoted(name), AddPodSecret(name_space, name, own)));
  }
  image::Keyring shared;
  for (const std::string& directory : settings_.shared_secrets) {
    problem.Update(Within("the chart's pull secret", AddMountedSecret(directory, shared)));
  }
  // Each one costs a login.
  constexpr size_t kMostFromOneSource = 16;
  std::vector<image::Credential> credentials;
  const auto add = [&](const std::vector<image::Credential>& more) {
    for (size_t i = 0; i < std::min(more.size(), kMostFromOneSource); ++i) AppendNew(credentials, more[i]);
  };
  add(own.For(reference));
  add(shared.For(reference));
  for (image::CredentialProvider& provider : providers_) {
    const absl::StatusOr<std::vector<image::Credential>> provided = provider.For(reference);
    if (provided.ok()) add(*provided);
    problem.Update(provided.status());
  }
  return credentials;
}

}  // namespace cudagate::cluster

#include "webhook/resolver.h"

#include "absl/strings/escaping.h"
#include "kube/objects.h"

namespace cudagate::webhook {
namespace {

constexpr absl::Duration kFailureRememberedFor = absl::Seconds(5);

absl::Status AddSecret(const kube::Client& client, const std::string& name_space, const std::string& name,
                       image::Keyring& keyring) {
  ASSIGN_OR_RETURN(const Json secret, client.Get(kube::PathOf("v1", "secrets", name_space, name)));
  const std::string& type = StringAt(secret, "type");
  if (!IsOneOf(type, {"kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"})) {
    return absl::InvalidArgumentError("its type is not kubernetes.io/dockerconfigjson");
  }
  std::string config;
  absl::Base64Unescape(StringAt(secret, "data", type == "kubernetes.io/dockercfg" ? ".dockercfg" : ".dockerconfigjson"),
                       &config);
  return keyring.Add(config);
}

Resolver::Result ResolveAnew(const ImageUse& use, const image::Reference& reference,
                             const image::RegistryOptions& options) {
  const auto registry = std::make_shared<image::Registry>(reference, options);
  ASSIGN_OR_RETURN(const image::Resolution resolution, image::Resolve(*registry));
  Resolved resolved{reference, options.credentials, resolution, {}, registry};
  for (const image::Variant& variant : resolved.resolution.variants) {
    if (!variant.architecture.empty() && !use.architectures.contains(variant.architecture)) continue;
    if (variant.digest != resolved.resolution.top)
      RETURN_IF_ERROR(image::ReadVerifiedManifest(*resolved.registry, variant.digest).status());
    resolved.wanted.push_back(variant);
  }
  return std::make_shared<const Resolved>(std::move(resolved));
}

}  // namespace

std::string ImageUse::Key() const {
  return Dump({image, pull_secrets.empty() ? "" : name_space, pull_secrets, architectures});
}

std::shared_future<Resolver::Result> Resolver::Resolve(const ImageUse& use, absl::Duration max_age) {
  const std::string key = use.Key();
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<History> history = histories_.Find(key).value_or(nullptr);
  if (!history) history = std::make_shared<History>();
  const std::shared_ptr<const Resolved> previous =
      history->last.valid() ? history->last.get().value_or(nullptr) : nullptr;
  if (absl::Now() - history->last_ended < (previous ? max_age : std::min(max_age, kFailureRememberedFor)))
    return history->last;
  if (history->under_way.valid()) return history->under_way;

  const auto promise = std::make_shared<std::promise<Result>>();
  std::shared_future<Result> result = promise->get_future().share();
  const auto run = [=, this](const std::stop_token& stop) {
    Result outcome = Run(use, previous, stop);
    const std::scoped_lock relock(mutex_);
    promise->set_value(std::move(outcome));
    *history = {.last = result, .last_ended = absl::Now()};
  };
  if (work_.Add(run)) {
    history->under_way = result;
    histories_.Put(key, history);
  } else {
    promise->set_value(absl::ResourceExhaustedError("too many images are being resolved"));
  }
  return result;
}

Resolver::Result Resolver::Run(const ImageUse& use, const std::shared_ptr<const Resolved>& previous,
                               const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const image::Reference reference, image::Reference::Parse(use.image));
  // Like the kubelet, go on without a secret that cannot be used, and mention it only if the pull fails.
  image::Keyring keyring;
  absl::Status secrets;
  for (const std::string& name : use.pull_secrets) {
    secrets.Update(Within("pull secret " + Quoted(name), AddSecret(client_, use.name_space, name, keyring)));
  }
  const std::vector<image::Credential> credentials = keyring.For(reference);
  if (previous && previous->credentials == credentials && previous->registry->StillNames(previous->resolution.top))
    return previous;
  Result result =
      ResolveAnew(use, reference, {.credentials = credentials, .plain_http = plain_http_registries_, .stop = stop});
  if (result.ok() || secrets.ok()) return result;
  return absl::Status(result.status().code(), absl::StrCat(result.status().message(), "; ", secrets.message()));
}

}  // namespace cudagate::webhook

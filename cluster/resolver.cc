#include "cluster/resolver.h"

#include "cluster/metrics.h"

namespace cudagate::cluster {
namespace {

constexpr absl::Duration kFailureRememberedFor = absl::Seconds(5);
// A resolution that is in use is renewed before it is too old, so that no review waits for that.
constexpr absl::Duration kRenewedAfter = absl::Seconds(22);
static_assert(kRenewedAfter < kFreshFor);

absl::StatusOr<Resolved> ResolveAt(const image::Reference& source, const image::RegistryOptions& options,
                                   const std::set<std::string>& architectures) {
  const auto registry = std::make_shared<image::Registry>(source, options);
  ASSIGN_OR_RETURN(const image::Resolution resolution, image::Resolve(*registry));
  Resolved resolved{source, source, options.credentials, resolution, {}, registry};
  for (const image::Variant& variant : resolved.resolution.variants) {
    if (!variant.MayBeOneOf(architectures)) continue;
    if (variant.digest != resolved.resolution.top)
      RETURN_IF_ERROR(image::ReadVerified(*resolved.registry, image::DocumentKind::kManifest, variant.digest).status());
    resolved.wanted.push_back(variant);
  }
  return resolved;
}

}  // namespace

std::string ImageUse::Key() const {
  // The namespace comes first, where no name that a user chooses can pose as it.
  return absl::StrCat(pull_secrets.empty() ? "" : name_space, "/", absl::StrJoin(architectures, ","), "/", image.size(),
                      "/", image, absl::StrJoin(pull_secrets, "/"));
}

std::shared_future<Resolver::Result> Resolver::Resolve(const ImageUse& use, absl::Duration max_age) {
  const std::string key = use.Key();
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<History> history = histories_.Find(key).value_or(nullptr);
  if (!history) history = std::make_shared<History>();
  const bool succeeded = history->last.valid() && history->last.get().ok();
  const absl::Duration age = clock_.Now() - history->last_ended;
  const bool fresh = age < (succeeded ? max_age : std::min(max_age, kFailureRememberedFor));
  if ((!fresh || age > kRenewedAfter) && !history->under_way.valid()) {
    Start(use, history);
    histories_.Put(key, history);
  }
  return fresh || !history->under_way.valid() ? history->last : history->under_way;
}

void Resolver::Start(const ImageUse& use, const std::shared_ptr<History>& history) {
  const std::shared_ptr<const Resolved> previous =
      history->last.valid() ? history->last.get().value_or(nullptr) : nullptr;
  const auto promise = std::make_shared<std::promise<Result>>();
  history->under_way = promise->get_future().share();
  const auto finish = [=, this](Result outcome) {
    *history = {.last = history->under_way, .last_ended = clock_.Now()};
    promise->set_value(std::move(outcome));
  };
  const absl::StatusOr<image::Reference> reference = image::Reference::Parse(use.image);
  const auto run = [=, this](const std::stop_token& stop) {
    Result outcome = Run(use, *reference, previous, stop);
    CountLookup("tag", previous && outcome.value_or(nullptr) == previous);
    const std::scoped_lock lock(mutex_);
    finish(std::move(outcome));
  };
  if (!reference.ok()) {
    finish(reference.status());
  } else if (!work_.Add(run, reference->registry)) {
    finish(absl::ResourceExhaustedError("too many images are being resolved"));
  }
}

Resolver::Result Resolver::Run(const ImageUse& use, const image::Reference& reference,
                               const std::shared_ptr<const Resolved>& previous, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<image::Reference> sources, settings_.access.SourcesOf(reference));
  Strings problems;
  absl::Status unusable_secret;
  for (const image::Reference& source : sources) {
    const std::vector<image::Credential> credentials =
        credentials_.For(source, use.name_space, use.pull_secrets, unusable_secret);
    if (previous && previous->source.ToString() == source.ToString() && previous->credentials == credentials &&
        previous->registry->StillNames(previous->resolution.top)) {
      return previous;
    }
    absl::StatusOr<Resolved> resolved =
        ResolveAt(source, {.credentials = credentials, .access = settings_.access, .stop = stop}, use.architectures);
    if (resolved.ok()) {
      resolved->reference = reference;
      return std::make_shared<const Resolved>(*std::move(resolved));
    }
    problems.emplace_back(resolved.status().message());
  }
  if (!unusable_secret.ok()) problems.emplace_back(unusable_secret.message());
  return absl::UnavailableError(absl::StrJoin(problems, "; "));
}

}  // namespace cudagate::cluster

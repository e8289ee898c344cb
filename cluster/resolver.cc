#include "cluster/resolver.h"

#include "cluster/metrics.h"

namespace cudagate::cluster {
namespace {

constexpr absl::Duration kFailureRememberedFor = absl::Seconds(5);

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

Resolver::Attempt Resolver::Resolve(const ImageUse& use, const policy::Freshness& need) {
  const std::string key = use.Key();
  const std::scoped_lock lock(mutex_);
  const absl::Time now = clock_.Now();
  std::shared_ptr<History> history = histories_.Find(key).value_or(nullptr);
  if (!history) history = std::make_shared<History>();
  const Answer* last = history->last.answer.valid() ? &history->last.answer.get() : nullptr;
  const bool is_fresh = last != nullptr && (last->result.ok() ? need.Allows(last->age, now)
                                                              : now - last->age.answered < kFailureRememberedFor);
  const bool is_due = !is_fresh || (last->result.ok() && need.IsDueForRenewal(last->age, now));
  if (is_due && !history->under_way.answer.valid()) {
    Start(use, history);
    histories_.Put(key, history);
  }
  return is_fresh || !history->under_way.answer.valid() ? history->last : history->under_way;
}

void Resolver::Start(const ImageUse& use, const std::shared_ptr<History>& history) {
  const std::shared_ptr<const Resolved> previous = history->last_resolved;
  const auto promise = std::make_shared<std::promise<Answer>>();
  history->under_way = {promise->get_future().share(), clock_.Now()};
  const auto finish = [=, this](Result outcome) {
    const absl::Status status = outages_.Note(use.Key(), outcome.status());
    if (!status.ok()) outcome = status;
    const bool is_digest = outcome.ok() && (*outcome)->reference.digest;
    const policy::TagAge age = is_digest ? policy::TagAge() : policy::TagAge{history->under_way.began, clock_.Now()};
    *history = {.last = history->under_way, .last_resolved = outcome.value_or(previous)};
    promise->set_value({std::move(outcome), age});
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
  absl::Status last_problem;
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
    last_problem = resolved.status();
    if (&source != &sources.back()) problems.emplace_back(last_problem.message());
  }
  if (!unusable_secret.ok()) problems.emplace_back(unusable_secret.message());
  // The registry itself comes after its mirrors, and its error tells whether to try again.
  return problems.empty() ? last_problem : Within(absl::StrJoin(problems, "; "), last_problem);
}

}  // namespace cudagate::cluster

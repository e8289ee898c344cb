#include "cluster/catalog.h"

#include "cluster/metrics.h"
#include "image/profile/variants.h"

namespace cudagate::cluster {

ImageStates Catalog::Lookup(const policy::Pod& pod, const policy::Freshness& need, std::optional<absl::Time> deadline) {
  const std::set<std::string> architectures = fleet_.Architectures();
  std::vector<std::pair<ImageUse, Resolver::Attempt>> attempts;
  for (const policy::GpuContainer& container : pod.containers) {
    const ImageUse use{container.image, pod.ref.name_space, pod.pull_secrets, architectures};
    attempts.emplace_back(use, container.never_pulled ? Resolver::Attempt() : resolver_.Resolve(use, need));
  }
  ImageStates states;
  for (const auto& [use, attempt] : attempts) {
    const bool is_asked = attempt.answer.valid();
    std::optional<Resolver::Answer> answer = is_asked ? Await(use, need, attempt, deadline) : std::nullopt;
    // A controller replaces a failed pod at once, and the replacement must meet the profile that failed it.
    if (answer && answer->result.ok() && deadline && finder_.HasNews(**answer->result, *deadline)) {
      resolver_.Forget(use, **answer->result);
      answer = Await(use, need, resolver_.Resolve(use, need), deadline);
    }
    states.push_back(answer ? StateOf(answer->result, architectures, deadline) : ImageState{.resolving = is_asked});
    if (answer) states.back().age = answer->age;
  }
  return states;
}

std::optional<Resolver::Answer> Catalog::Await(const ImageUse& use, const policy::Freshness& need,
                                               Resolver::Attempt attempt, std::optional<absl::Time> deadline) {
  // Behind an attempt that has taken this long, waiting would only slow down every pod.
  constexpr absl::Duration kHanging = absl::Seconds(3);
  for (;; attempt = resolver_.Resolve(use, need)) {
    const bool waits = deadline && clock_.Now() - attempt.began < kHanging;
    const auto patience = absl::ToChronoNanoseconds(waits ? *deadline - absl::Now() : absl::ZeroDuration());
    if (attempt.answer.wait_for(patience) != std::future_status::ready) return std::nullopt;
    const Resolver::Answer& answer = attempt.answer.get();
    if (!answer.result.ok() || need.Allows(answer.age, clock_.Now())) return answer;
  }
}

std::optional<ImageStates> Catalog::Confirm(const policy::Pod& pod, const ImageStates& known,
                                            const policy::Freshness& need, std::optional<absl::Time> deadline) {
  const absl::Time now = clock_.Now();
  const auto will_do = [&](const ImageState& image) {
    return !image.resolved || (need.Allows(image.age, now) && !need.IsDueForRenewal(image.age, now));
  };
  if (std::ranges::all_of(known, will_do)) return known;
  ImageStates newer = Lookup(pod, need, deadline);
  for (size_t i = 0; i < known.size(); ++i) {
    if (known[i].resolved && !newer[i].resolved) return std::nullopt;
    // It may carry the reason why it could not be read.
    if (!known[i].resolved || known[i].identity == newer[i].identity) newer[i].problem = known[i].problem;
  }
  return newer;
}

ImageState Catalog::StateOf(const Resolver::Result& result, const std::set<std::string>& architectures,
                            std::optional<absl::Time> deadline) {
  if (!result.ok()) return {.problem = result.status()};
  const Resolved& resolved = **result;
  ImageState state{.identity = resolved.resolution.top.hex(), .resolved = *result};
  const auto read = [&](const image::Variant& variant) {
    std::shared_ptr<const compat::Image> image;
    if (Contains(resolved.unseen, variant.digest)) {
      CountLookup("profile", false);
    } else {
      image = deadline ? profiles_.Load(variant.digest, *deadline) : profiles_.FindInMemory(variant.digest);
    }
    if (image) {
      absl::StrAppend(&state.identity, "+", variant.architecture, image->profile().scanner_version());
      if (image->IsOutdated()) state.outdated.push_back(variant.digest);
    } else {
      state.unscanned.push_back(variant.digest);
    }
    return image;
  };
  state.variants = image::AssembleVariants(resolved.resolution, architectures, read).value();
  return state;
}

}  // namespace cudagate::cluster

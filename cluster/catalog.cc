#include "cluster/catalog.h"

namespace cudagate::webhook {

ImageStates Catalog::Lookup(const Pod& pod, const std::set<std::string>& architectures, absl::Duration max_age,
                            absl::Time deadline) {
  std::vector<std::shared_future<Resolver::Result>> results;
  for (const GpuContainer& container : pod.containers) {
    const ImageUse use{container.image, pod.ref.name_space, pod.pull_secrets, architectures};
    results.push_back(container.never_pulled ? std::shared_future<Resolver::Result>()
                                             : resolver_.Resolve(use, max_age));
  }
  ImageStates states;
  for (const std::shared_future<Resolver::Result>& result : results) {
    const auto patience = absl::ToChronoNanoseconds(std::max(deadline - absl::Now(), absl::ZeroDuration()));
    const bool ready = result.valid() && result.wait_for(patience) == std::future_status::ready;
    states.push_back(ready ? StateOf(result.get(), deadline) : ImageState{.resolving = result.valid()});
  }
  return states;
}

ImageState Catalog::StateOf(const Resolver::Result& result, absl::Time deadline) {
  if (!result.ok()) return {.problem = result.status()};
  const Resolved& resolved = **result;
  ImageState state{.identity = resolved.resolution.top.hex(), .resolved = *result};
  for (const image::Variant& variant : resolved.resolution.variants) {
    if (!variant.architecture.empty()) state.variants.by_architecture[variant.architecture];
  }
  for (const image::Variant& variant : resolved.wanted) {
    const std::shared_ptr<const compat::Image> image = profiles_.Load(variant.digest, deadline);
    if (!image) {
      state.unscanned.push_back(variant.digest);
      continue;
    }
    absl::StrAppend(&state.identity, "+", variant.architecture);
    if (variant.architecture.empty()) {
      state.variants = compat::ImageVariants::Of(image);
    } else {
      state.variants.by_architecture[variant.architecture] = image;
    }
  }
  return state;
}

}  // namespace cudagate::webhook

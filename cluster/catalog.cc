#include "cluster/catalog.h"

#include "image/profile/variants.h"

namespace cudagate::cluster {

ImageStates Catalog::StatesOf(const policy::Pod& pod, absl::Duration max_age, std::optional<absl::Time> deadline) {
  const std::set<std::string> architectures = fleet_.Architectures();
  std::vector<std::shared_future<Resolver::Result>> results;
  for (const policy::GpuContainer& container : pod.containers) {
    const ImageUse use{container.image, pod.ref.name_space, pod.pull_secrets, architectures};
    results.push_back(container.never_pulled ? std::shared_future<Resolver::Result>()
                                             : resolver_.Resolve(use, max_age));
  }
  ImageStates states;
  for (const std::shared_future<Resolver::Result>& result : results) {
    const auto patience = absl::ToChronoNanoseconds(deadline ? *deadline - absl::Now() : absl::ZeroDuration());
    const bool ready = result.valid() && result.wait_for(patience) == std::future_status::ready;
    states.push_back(ready ? StateOf(result.get(), architectures, deadline) : ImageState{.resolving = result.valid()});
  }
  return states;
}

ImageState Catalog::StateOf(const Resolver::Result& result, const std::set<std::string>& architectures,
                            std::optional<absl::Time> deadline) {
  if (!result.ok()) return {.problem = result.status()};
  const Resolved& resolved = **result;
  ImageState state{.identity = resolved.resolution.top.hex(), .resolved = *result};
  const auto read = [&](const image::Variant& variant) {
    std::shared_ptr<const compat::Image> image =
        deadline ? profiles_.Load(variant.digest, *deadline) : profiles_.FindInMemory(variant.digest);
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

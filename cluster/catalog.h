// What is known about a pod's images. It reads no layer. Thread-safe.
#pragma once

#include <vector>

#include "policy/pod.h"
#include "cluster/profiles.h"
#include "cluster/resolver.h"

namespace cudagate::webhook {

// How long before a pod a push may have ended, and still be missed by a rejection.
inline constexpr absl::Duration kPushGrace = absl::Seconds(1);

struct ImageState {
  // Whether holding the pod could tell more, or at least tell the user why not.
  bool IsOpen() const { return resolving || !unscanned.empty() || !problem.ok(); }

  compat::ImageVariants variants;
  std::string identity;  // Equal for equal `variants`.
  bool resolving = false;
  absl::Status problem;
  std::shared_ptr<const Resolved> resolved;
  std::vector<image::Digest> unscanned;
};

// One for each of a pod's GPU containers.
using ImageStates = std::vector<ImageState>;

class Catalog {
 public:
  // `settings` must outlive it.
  Catalog(const kube::Client& client, const Settings& settings)
      : profiles_(client), resolver_(client, settings.registries) {}

  // Resolves the images side by side, and returns by `deadline` with whatever is known by then.
  ImageStates Lookup(const Pod& pod, const std::set<std::string>& architectures, absl::Duration max_age,
                     absl::Time deadline);

  Profiles& profiles() { return profiles_; }

 private:
  ImageState StateOf(const Resolver::Result& result, absl::Time deadline);

  Profiles profiles_;
  Resolver resolver_;
};

}  // namespace cudagate::webhook

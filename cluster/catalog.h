// What is known about a pod's images. It reads no layer. Thread-safe.
#pragma once

#include <vector>

#include "cluster/profiles.h"
#include "cluster/resolver.h"
#include "policy/fleet.h"
#include "policy/pod.h"

namespace cudagate::cluster {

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
  std::vector<image::Digest> outdated;  // Their profiles are in `variants`, and serve until they are read again.
};

// One for each of a pod's GPU containers.
using ImageStates = std::vector<ImageState>;

class Catalog {
 public:
  // All but `client` must outlive it.
  Catalog(const kube::Client& client, const policy::Settings& settings, const policy::Fleet& fleet, Profiles& profiles,
          const Clock& clock)
      : fleet_(fleet), profiles_(profiles), resolver_(client, settings.registries, clock) {}

  // Resolves the images side by side, and returns by `deadline` with whatever is known by then.
  ImageStates Lookup(const policy::Pod& pod, absl::Duration max_age, absl::Time deadline) {
    return StatesOf(pod, max_age, deadline);
  }
  // Starts the same resolutions, and returns at once with what is in memory.
  ImageStates Peek(const policy::Pod& pod, absl::Duration max_age) { return StatesOf(pod, max_age, std::nullopt); }

 private:
  ImageStates StatesOf(const policy::Pod& pod, absl::Duration max_age, std::optional<absl::Time> deadline);
  ImageState StateOf(const Resolver::Result& result, const std::set<std::string>& architectures,
                     std::optional<absl::Time> deadline);

  const policy::Fleet& fleet_;
  Profiles& profiles_;
  Resolver resolver_;
};

}  // namespace cudagate::cluster

// Resolves image references to digests with a pod's own pull secrets, in the background. Thread-safe.
#pragma once

#include <future>
#include <memory>
#include <set>
#include <string>

#include "base/cache.h"
#include "cluster/pull_credentials.h"
#include "image/source/manifest.h"
#include "image/source/registry.h"
#include "serve/work_queue.h"

namespace cudagate::cluster {

// The oldest resolution that a verdict may rest on.
inline constexpr absl::Duration kFreshFor = absl::Seconds(30);

struct ImageUse {
  std::string image;
  std::string name_space;
  Strings pull_secrets;
  std::set<std::string> architectures;

  // Pods share a resolution only if they would pull with the same secrets.
  std::string Key() const;
};

struct Resolved {
  image::Reference reference;  // As the pod names it.
  image::Reference source;     // Where it was found, which may be a mirror.
  std::vector<image::Credential> credentials;
  image::Resolution resolution;
  // The variants for the wanted architectures. These credentials have fetched each one's manifest, since an index
  // can name any digest.
  std::vector<image::Variant> wanted;
  std::shared_ptr<image::Registry> registry;  // Keeps the token.
};

class Resolver {
 public:
  using Result = absl::StatusOr<std::shared_ptr<const Resolved>>;

  // `settings` and `clock` must outlive it.
  Resolver(kube::Client client, const policy::RegistrySettings& settings, const Clock& clock)
      : settings_(settings),
        clock_(clock),
        credentials_(std::move(client), settings),
        histories_(2000, absl::Hours(6), clock) {}

  // The last result if it is younger than `max_age`. Otherwise that of the attempt under way, or of a new one.
  std::shared_future<Result> Resolve(const ImageUse& use, absl::Duration max_age);

 private:
  struct History {
    std::shared_future<Result> last;
    absl::Time last_ended = absl::InfinitePast();
    std::shared_future<Result> under_way;
  };

  void Start(const ImageUse& use, const std::shared_ptr<History>& history);
  Result Run(const ImageUse& use, const image::Reference& reference, const std::shared_ptr<const Resolved>& previous,
             const std::stop_token& stop);

  const policy::RegistrySettings& settings_;
  const Clock& clock_;
  PullCredentials credentials_;
  std::mutex mutex_;  // Guards each History.
  Cache<std::shared_ptr<History>> histories_;
  serve::WorkQueue work_{64, 16};  // A lane for each registry, since one may hang.
};

}  // namespace cudagate::cluster

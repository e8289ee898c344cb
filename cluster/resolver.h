// Resolves image references to digests with a pod's own pull secrets, in the background. Thread-safe.
#pragma once

#include <future>
#include <memory>
#include <set>
#include <string>

#include "base/cache.h"
#include "cluster/outages.h"
#include "cluster/pull_credentials.h"
#include "image/source/manifest.h"
#include "image/source/registry.h"
#include "policy/course.h"
#include "serve/work_queue.h"

namespace cudagate::cluster {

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

  struct Answer {
    Result result;
    policy::TagAge age;
  };

  struct Attempt {
    std::shared_future<Answer> answer;
    absl::Time began;
  };

  // `settings` and `clock` must outlive it.
  Resolver(kube::Client client, const policy::Settings& settings, const Clock& clock)
      : settings_(settings.registries),
        clock_(clock),
        credentials_(std::move(client), settings.registries),
        outages_(settings.max_hold, clock),
        histories_(2000, absl::Hours(6), clock) {}

  // The last attempt if its answer is fresh enough. Otherwise the one under way, or a new one. One that was under way
  // may have begun too early for the caller, who then asks again.
  Attempt Resolve(const ImageUse& use, const policy::Freshness& need);

 private:
  struct History {
    Attempt last;
    Attempt under_way;
    std::shared_ptr<const Resolved> last_resolved;
  };

  void Start(const ImageUse& use, const std::shared_ptr<History>& history);
  Result Run(const ImageUse& use, const image::Reference& reference, const std::shared_ptr<const Resolved>& previous,
             const std::stop_token& stop);

  const policy::RegistrySettings& settings_;
  const Clock& clock_;
  PullCredentials credentials_;
  Outages outages_;
  std::mutex mutex_;  // Guards each History.
  Cache<std::shared_ptr<History>> histories_;
  serve::WorkQueue work_{64, 16};  // A lane for each registry, since one may hang.
};

}  // namespace cudagate::cluster

// Resolves image references to digests with a pod's own pull secrets, in the background. Thread-safe.
#pragma once

#include <future>
#include <memory>
#include <set>
#include <string>

#include "image/manifest.h"
#include "image/registry.h"
#include "kube/client.h"
#include "serve/work_queue.h"
#include "webhook/cache.h"

namespace cudagate::webhook {

struct ImageUse {
  std::string image;
  std::string name_space;
  Strings pull_secrets;
  std::set<std::string> architectures;

  // Pods share a resolution only if they would pull with the same secrets.
  std::string Key() const;
};

struct Resolved {
  image::Reference reference;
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

  Resolver(kube::Client client, Strings plain_http_registries)
      : client_(std::move(client)), plain_http_registries_(std::move(plain_http_registries)) {}

  // The last result if it is younger than `max_age`. Otherwise that of the attempt under way, or of a new one.
  std::shared_future<Result> Resolve(const ImageUse& use, absl::Duration max_age);

 private:
  struct History {
    std::shared_future<Result> last;
    absl::Time last_ended = absl::InfinitePast();
    std::shared_future<Result> under_way;
  };

  Result Run(const ImageUse& use, const std::shared_ptr<const Resolved>& previous, const std::stop_token& stop) const;

  const kube::Client client_;
  const Strings plain_http_registries_;
  std::mutex mutex_;  // Guards each History.
  Cache<std::shared_ptr<History>> histories_{2000, absl::Hours(6)};
  serve::WorkQueue work_{64};
};

}  // namespace cudagate::webhook

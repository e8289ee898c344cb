// A Lease used as a heartbeat: it shows that somebody is at work, and excludes nobody.
#pragma once

#include <string>

#include "kube/client.h"

namespace cudagate::kube {

struct Lease {
  std::string name_space;
  std::string name;

  absl::Status Renew(const Client& client, const std::string& holder, absl::Time now, absl::Duration duration) const;
  // Ends it at once, unless another holder has renewed it.
  absl::Status Release(const Client& client, const std::string& holder) const;

  // A collection of just this object, for watching.
  std::string Collection() const;
  static absl::Time ExpiryOf(const Json& object);
};

}  // namespace cudagate::kube

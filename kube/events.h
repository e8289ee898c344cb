// Events, which `kubectl describe` shows.
#pragma once

#include <string>

#include "kube/objects.h"

namespace cudagate::kube {

struct Event {
  ObjectRef subject;
  std::string reason;
  std::string message;
  bool warning = true;
  // Events with one subject, reason and key are one object, whichever replica posts them. Empty means the message.
  std::string key;
};

// Returns when the event was first posted, by the API server's clock. A repeat raises its count.
absl::StatusOr<absl::Time> PostEvent(const Client& client, const Event& event);

}  // namespace cudagate::kube

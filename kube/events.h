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

// Returns the stored object. A repeat raises its count.
absl::StatusOr<Json> PostEvent(const Client& client, const Event& event);

}  // namespace cudagate::kube

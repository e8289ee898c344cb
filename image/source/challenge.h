// A registry's demand for credentials, such as: Bearer realm="https://auth.example/token",service="registry"
#pragma once

#include <optional>
#include <string>

#include "base/http_client.h"

namespace cudagate::image {

struct Challenge {
  // The Bearer one, if there are several.
  static std::optional<Challenge> In(const HttpResponse& refusal);

  bool is_bearer = false;
  std::string realm;
  std::string service;
  std::string scope;
};

}  // namespace cudagate::image

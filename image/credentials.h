// Registry credentials from Docker's configuration format, matched to images as the kubelet matches them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "image/reference.h"

namespace cudagate::image {

struct Credential {
  std::string username;
  std::string password;
  std::string identity_token;  // An OAuth refresh token, in place of the password.

  bool operator==(const Credential&) const = default;
};

class Keyring {
 public:
  // Reads config.json, .dockerconfigjson or the older .dockercfg. The error never quotes the text.
  absl::Status Add(string_view json);

  // Most specific first.
  std::vector<Credential> For(const Reference& reference) const;

 private:
  std::multimap<std::string, Credential, std::greater<>> by_pattern_;
};

}  // namespace cudagate::image

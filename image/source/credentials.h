// Registry credentials from Docker's configuration format, matched to images as the kubelet matches them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "image/source/reference.h"

namespace cudagate::image {

class Login;

struct Credential {
  std::string username;
  std::string password;
  std::string identity_token;    // An OAuth refresh token, in place of the password.
  std::shared_ptr<Login> login;  // In place of all three. It is asked at each use, since a scan may outlast a token.

  bool operator==(const Credential&) const = default;
};

// Gives short-lived credentials. Implementations are thread-safe.
class Login {
 public:
  virtual ~Login() = default;

  // Its credentials go to no other host, and only over TLS.
  virtual bool Serves(string_view host) const = 0;
  // The error never quotes a token.
  virtual absl::StatusOr<Credential> For(const std::string& registry) = 0;
};

// The images that a credential is for: "HOST[:PORT][/PATH]".
struct Pattern {
  // Drops a scheme and an API version, and knows Docker Hub's aliases.
  static Pattern Parse(string_view text);

  // Each part of the host is a glob.
  bool MatchesHost(string_view registry) const;
  bool Matches(const Reference& reference) const;
  auto operator<=>(const Pattern&) const = default;

  std::string host;
  std::string path;
};

class Keyring {
 public:
  // Reads config.json, .dockerconfigjson or the older .dockercfg. The error never quotes the text.
  absl::Status Add(string_view json);

  // Most specific first.
  std::vector<Credential> For(const Reference& reference) const;

 private:
  std::multimap<Pattern, Credential, std::greater<>> by_pattern_;
};

}  // namespace cudagate::image

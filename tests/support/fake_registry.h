// A registry on loopback with one tagged image, for answers that a real one cannot be made to give.
#pragma once

#include <optional>

#include "base/paths.h"
#include "tests/support/blobs.h"
#include "tests/support/loopback.h"

namespace cudagate::testing {

class FakeRegistry {
 public:
  // Sees each request first, and may answer it.
  using Interceptor = std::function<std::optional<serve::Response>(const serve::Request&)>;

  FakeRegistry(Blobs blobs, const Json& top, Interceptor intercept = nullptr)
      : blobs_(std::move(blobs)), top_(StringAt(top, "digest")), intercept_(std::move(intercept)) {}

  std::string Host() const { return server_.Host(); }
  std::string Image() const { return Host() + "/team/app:1"; }

 private:
  serve::Response Answer(const serve::Request& request) const {
    if (auto response = intercept_ ? intercept_(request) : std::nullopt) return *response;
    const std::string name(BaseName(request.Path()));
    const auto blob = blobs_.by_digest.find(name == "1" ? top_ : name);
    if (blob == blobs_.by_digest.end()) return {404, "a body that must not be shown"};
    return {200, blob->second, {{"Docker-Content-Digest", blob->first}}};
  }

  const Blobs blobs_;
  const std::string top_;
  const Interceptor intercept_;
  const LoopbackServer server_{std::bind_front(&FakeRegistry::Answer, this)};
};

inline std::string AuthorizationOf(const serve::Request& request) {
  const auto header = request.headers.find("authorization");
  return header == request.headers.end() ? "" : header->second;
}

}  // namespace cudagate::testing

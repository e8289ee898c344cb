// One HTTP exchange through libcurl. Thread-safe; connections are reused. Redirects are left to the caller.
#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/file.h"
#include "base/text.h"

namespace cudagate {

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Strings headers;  // "Name: value"
  std::string body;
  absl::Time deadline = absl::InfiniteFuture();
  absl::Duration longest_silence = absl::Seconds(30);
  std::stop_token stop;
  std::string ca_file;  // Replaces the system's roots.
  bool bypass_proxy = false;
  size_t body_limit = size_t{4} << 20;
  ByteSink sink;  // If set, takes the body of a 2xx response, without a limit.
};

struct HttpResponse {
  int code = 0;
  std::multimap<std::string, std::string> headers;  // Names in lower case.
  std::string body;
  std::string redirect;  // Location, made absolute.

  bool ok() const { return code / 100 == 2; }
  std::string Header(const std::string& name) const;
};

// Any HTTP status is a response. Errors name neither the URL nor a header, since either may hold a credential.
// A failed TLS handshake is FailedPrecondition.
absl::StatusOr<HttpResponse> Fetch(const HttpRequest& request);

std::string UrlEscape(string_view text);

// "scheme://host:port", or empty if `url` is none.
std::string OriginOf(const std::string& url);

}  // namespace cudagate

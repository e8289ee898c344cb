// One HTTP exchange through libcurl. Thread-safe; connections are reused. Redirects are left to the caller.
#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/file.h"
#include "base/text.h"

namespace cudagate {

struct HttpTls {
  std::string ca_pem;  // Replaces the system's roots.
  std::string certificate_pem;
  std::string key_pem;
  std::string server_name;  // What the certificate must name, in place of the URL's host.
  bool insecure = false;
};

// For AWS's Signature Version 4.
struct AwsSigner {
  std::string region;
  std::string service;
  std::string key_id;
  std::string secret_key;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Strings headers;  // "Name: value"
  std::string body;
  absl::Time deadline = absl::InfiniteFuture();
  absl::Duration longest_silence = absl::Seconds(30);
  std::stop_token stop;
  HttpTls tls;
  std::optional<AwsSigner> aws_signer;
  std::optional<std::string> proxy;  // Empty for none. By default, that of the environment.
  bool refuse_local = false;         // See addresses.h. It is checked again once a name is resolved.
  int64_t resume_from = 0;           // The body's bytes before this are left out, whether or not the server has ranges.
  size_t body_limit = size_t{4} << 20;
  ByteSink sink;  // If set, takes the body of a 2xx response, without a limit.
};

struct HttpResponse {
  int code = 0;
  std::multimap<std::string, std::string> headers;  // Names in lower case.
  std::string body;
  std::string redirect;  // Location, made absolute.
  std::string origin;    // Of the request, as OriginOf gives it.

  bool ok() const { return code / 100 == 2; }
  std::string Header(const std::string& name) const;
  // Zero if there is no such header.
  absl::Duration RetryAfter(absl::Time now) const;
};

// Whether the same request may get a better answer than this HTTP status in a moment.
inline bool MayPass(int code) { return code == 408 || code == 429 || code >= 500; }

// Marks an Unavailable error. The server may speak plain HTTP, or have reset the connection early.
inline constexpr char kFailedHandshake[] = "failed handshake";
// The same for a host that has no address, or takes no connection.
inline constexpr char kNoConnection[] = "no connection";
// Marks a FailedPrecondition error.
inline constexpr char kUntrustedCertificate[] = "untrusted certificate";

// Any HTTP status is a response. Errors name neither the URL nor a header, since either may hold a credential.
// An address or a certificate that we refuse is FailedPrecondition, since no retry mends it.
absl::StatusOr<HttpResponse> Fetch(const HttpRequest& request);

// The certificates that are trusted by default, as PEM.
absl::StatusOr<std::string> SystemRoots();

std::string UrlEscape(string_view text);

// "scheme://host:port", or empty if `url` is none.
std::string OriginOf(const std::string& url);

}  // namespace cudagate

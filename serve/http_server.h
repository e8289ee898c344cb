// An HTTP/1.1 server, with or without TLS. Each connection has a thread, so a handler that waits delays no other.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace cudagate::serve {

struct Request {
  std::string method;
  std::string target;                          // With its query.
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string body;

  std::string Path() const { return target.substr(0, target.find('?')); }
};

struct Response {
  int code = 200;
  std::string body;
  std::map<std::string, std::string> headers;
};

using Handler = std::function<Response(const Request&)>;

struct ServerOptions {
  std::string address;  // Empty for every address, IPv4 and IPv6.
  uint16_t port = 0;
  std::string certificate_file;  // Empty for plain HTTP.
  std::string key_file;
};

// Destruction stops accepting, and waits for the requests that are being answered.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const ServerOptions& options, Handler handler);
  virtual ~HttpServer() = default;

  virtual uint16_t port() const = 0;
};

// Answers /healthz and /readyz, and 404 to the rest.
Response AnswerProbe(const Request& request, bool healthy, bool ready);

}  // namespace cudagate::serve

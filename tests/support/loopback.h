// A server on a free port of loopback, for as long as it lives.
#pragma once

#include <memory>

#include "kube/client.h"
#include "serve/http_server.h"

namespace cudagate::testing {

class LoopbackServer {
 public:
  explicit LoopbackServer(serve::Handler handler)
      : server_(serve::HttpServer::Start({.address = "127.0.0.1"}, std::move(handler)).value()) {}

  std::string Host() const { return absl::StrCat("127.0.0.1:", server_->port()); }
  std::string Url() const { return "http://" + Host(); }
  // To use it as an API server.
  kube::Config ApiConfig(const std::string& token_file = "") const {
    return {.server = Url(), .token_file = token_file, .proxy = ""};
  }

 private:
  const std::unique_ptr<serve::HttpServer> server_;
};

}  // namespace cudagate::testing

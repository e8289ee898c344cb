// An API server on loopback that answers with fixed documents, for clusters that are slow to stage in the sandbox.
#pragma once

#include "base/json.h"
#include "serve/http_server.h"

namespace cudagate::testing {

class FakeApi {
 public:
  // By path. Any other path has an empty list.
  explicit FakeApi(std::map<std::string, Json> documents) : documents_(std::move(documents)) {
    server_ = serve::HttpServer::Start({.address = "127.0.0.1"}, [this](const serve::Request& request) {
                const auto found = documents_.find(request.Path());
                return serve::Response{200, found == documents_.end() ? "{}" : Dump(found->second)};
              }).value();
  }

  std::string Url() const { return absl::StrCat("http://127.0.0.1:", server_->port()); }

 private:
  const std::map<std::string, Json> documents_;
  std::unique_ptr<serve::HttpServer> server_;
};

}  // namespace cudagate::testing

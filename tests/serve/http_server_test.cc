#include "serve/http_server.h"

#include <gmock/gmock.h>

#include <future>

#include "base/http_client.h"

namespace cudagate::testing {
namespace {

TEST(HttpServer, AWaitingHandlerDelaysNoOtherAndIsFinishedAtShutdown) {
  std::promise<void> entered;
  std::promise<void> proceed;
  auto server = serve::HttpServer::Start({.address = "127.0.0.1"}, [&](const serve::Request& request) {
                  if (request.Path() == "/throw") throw std::runtime_error("on purpose");
                  if (request.Path() == "/slow") {
                    entered.set_value();
                    proceed.get_future().wait();
                  }
                  return serve::Response{200, request.body};
                }).value();
  const auto post = [port = server->port()](const char* path) {
    return Fetch({.method = "POST", .url = absl::StrCat("http://127.0.0.1:", port, path), .body = "echo", .proxy = ""})
        .value();
  };
  auto slow = std::async(std::launch::async, post, "/slow");
  entered.get_future().wait();
  EXPECT_EQ(post("/fast").body, "echo");
  EXPECT_EQ(post("/throw").code, 500);
  auto stopping = std::async(std::launch::async, [&] { server.reset(); });
  EXPECT_EQ(stopping.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  proceed.set_value();
  EXPECT_EQ(slow.get().body, "echo");
}

}  // namespace
}  // namespace cudagate::testing

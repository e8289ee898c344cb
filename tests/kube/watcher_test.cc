// The cluster tests cover the real API server. This one does what that cannot be made to do on cue.
#include "kube/watcher.h"

#include <gmock/gmock.h>

#include <future>
#include <semaphore>

#include "tests/support/loopback.h"
#include "tests/support/scratch.h"
#include "tests/support/simulated_clock.h"

namespace cudagate::testing {
namespace {

TEST(Watcher, PagesResumesAndListsAgainAfterExpiry) {
  const auto named = [](const char* name, const char* version) {
    return Json{{"metadata", {{"name", name}, {"resourceVersion", version}}}};
  };
  const auto event = [](const char* type, const Json& object) {
    return Dump({{"type", type}, {"object", object}}) + "\n";
  };
  // What each request must end with, and its answer.
  const std::vector<std::pair<std::string, serve::Response>> script = {
      {"continue=", {200, Dump({{"items", {named("a", "1")}}, {"metadata", {{"continue", "next page"}}}})}},
      {"continue=next%20page", {200, Dump({{"items", {named("b", "2")}}, {"metadata", {{"resourceVersion", "3"}}}})}},
      {"resourceVersion=3", {200, event("DELETED", named("a", "4")) + event("BOOKMARK", named("", "5"))}},
      {"resourceVersion=5", {503}},
      {"resourceVersion=5", {200, event("ERROR", {{"code", 410}})}},
      {"continue=", {200, Dump({{"items", {named("c", "6")}}, {"metadata", {{"resourceVersion", "7"}}}})}},
  };
  std::atomic<size_t> step = 0;
  std::promise<void> finished;
  const LoopbackServer server([&](const serve::Request& request) {
    const size_t now = step++;
    if (now == script.size()) finished.set_value();
    if (now >= script.size()) return serve::Response{};
    EXPECT_THAT(request.target, ::testing::EndsWith(script[now].first));
    return script[now].second;
  });
  const ScratchDirectory scratch;
  const kube::Client client(server.ApiConfig(scratch.Write("token", "t\n")));
  Strings seen;
  {
    const kube::Watcher watcher(client, "/api/v1/nodes",
                                {[&](const std::string& key, const Json& /*object*/) { seen.push_back("+" + key); },
                                 [&](const std::string& key) { seen.push_back("-" + key); },
                                 [&](const absl::Status& /*error*/) { seen.emplace_back("error"); }});
    ASSERT_EQ(finished.get_future().wait_for(std::chrono::seconds(30)), std::future_status::ready);
  }
  EXPECT_THAT(seen, ::testing::ElementsAre("+a", "+b", "-a", "error", "+c", "-b"));
}

TEST(Client, ShowsTheTokenThatItsFileHoldsNow) {
  const LoopbackServer server([](const serve::Request& request) {
    return serve::Response{200, Dump({{"shown", request.headers.at("authorization")}, {"other", 1}})};
  });
  const ScratchDirectory scratch;
  const kube::Client client(server.ApiConfig(scratch.Path("token")));
  for (const std::string token : {"first", "renewed"}) {
    scratch.Write("token", token + "\n");
    EXPECT_EQ(client.Get("/", JsonShape::Of({"shown"})).value(), Json({{"shown", "Bearer " + token}}));
  }
}

// Each watch hangs, without even its headers, until the test ends it.
class HangingWatchTest : public ::testing::Test {
 protected:
  void TearDown() override { may_end.release(1000); }

  void AwaitWatch() { ASSERT_TRUE(begun.try_acquire_for(std::chrono::seconds(30))); }
  void EndWatchWith(int status) {
    code = status;
    may_end.release();
    AwaitWatch();
  }

  std::counting_semaphore<> begun{0};
  std::counting_semaphore<> may_end{0};
  std::atomic<int> code = 200;
  std::atomic<int> errors = 0;
  SimulatedClock clock;
  const LoopbackServer server{[this](const serve::Request& request) {
    if (!absl::StrContains(request.target, "watch=true"))
      return serve::Response{200, R"({"metadata": {"resourceVersion": "1"}})"};
    begun.release();
    may_end.acquire();
    return serve::Response{code};
  }};
  const kube::Watcher watcher{kube::Client(server.ApiConfig()),
                              "/api/v1/nodes",
                              {.on_error = [this](const absl::Status& /*error*/) { ++errors; }},
                              {},
                              clock};
};

TEST_F(HangingWatchTest, AQuietWatchStaysCurrentWhileTheServerEndsItOnTime) {
  AwaitWatch();
  for (int round = 0; round < 3; ++round) {
    clock.Advance(absl::Seconds(7));
    EXPECT_TRUE(watcher.IsCurrent());
    EndWatchWith(200);
  }
  clock.Advance(absl::Seconds(8));
  EXPECT_FALSE(watcher.IsCurrent());
  EndWatchWith(200);
  EXPECT_TRUE(watcher.IsCurrent());
}

TEST_F(HangingWatchTest, AfterAFailureAnAttemptThatHangsIsGivenUpAndNeverCounts) {
  AwaitWatch();
  EndWatchWith(503);
  EXPECT_FALSE(watcher.IsCurrent());
  AwaitWatch();
  EXPECT_EQ(errors, 2);
  EXPECT_FALSE(watcher.IsCurrent());
  may_end.release();  // The one that was given up.
  EndWatchWith(200);
  EXPECT_TRUE(watcher.IsCurrent());
}

TEST(Client, RetriesA429AfterItsRetryAfterIfThereIsTime) {
  std::atomic<int> requests = 0;
  const LoopbackServer server([&](const serve::Request& request) {
    return ++requests % 2 == 1 ? serve::Response{429, "", {{"Retry-After", "1"}}} : serve::Response{201, request.body};
  });
  const kube::Client client(server.ApiConfig());
  const Json object = {{"a", 1}};
  const absl::Time began = absl::Now();
  EXPECT_EQ(client.Create("/", object).value(), object);
  EXPECT_GE(absl::Now() - began, absl::Seconds(1));
  EXPECT_THAT(std::string(client.Until(absl::Now() + absl::Milliseconds(900)).Get("/").status().message()),
              ::testing::HasSubstr("HTTP 429"));
  EXPECT_EQ(requests, 3);
}

}  // namespace
}  // namespace cudagate::testing

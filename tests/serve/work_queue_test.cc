#include "serve/work_queue.h"

#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "base/cache.h"
#include "kube/rate_limiter.h"

namespace cudagate::testing {
namespace {

TEST(WorkQueue, AFullLaneLeavesThreadsForTheOthers) {
  std::latch unblock(1);
  std::latch all_done(5);
  std::atomic<int> started = 0;
  std::promise<int> started_by_then;
  serve::WorkQueue queue(3, 2);
  const auto hang = [&](const std::stop_token& /*stop*/) {
    ++started;
    unblock.wait();
    all_done.count_down();
  };
  for (int i = 0; i < 5; ++i) ASSERT_TRUE(queue.Add(hang, "greedy"));
  queue.Add([&](const std::stop_token& /*stop*/) { started_by_then.set_value(started); }, "modest");
  EXPECT_LE(started_by_then.get_future().get(), 2);
  unblock.count_down();
  all_done.wait();
}

TEST(Cache, DropsTheExpiredAndTheLeastRecentlyUsed) {
  Cache<int> cache(2, absl::Hours(1));
  cache.Put("a", 1);
  cache.Put("b", 2);
  cache.Put("b", 3);
  EXPECT_EQ(cache.Find("a"), 1);
  cache.Put("c", 4, -absl::Seconds(1));
  EXPECT_EQ(cache.Find("a"), 1);
  EXPECT_EQ(cache.Find("b"), std::nullopt);
  EXPECT_EQ(cache.Find("c"), std::nullopt);
}

TEST(RateLimiter, AllowsOneSecondsBurstAndThenTheRate) {
  kube::RateLimiter limiter(10);
  const absl::Time now = absl::FromUnixSeconds(1000);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(limiter.Reserve(now), absl::ZeroDuration());
  EXPECT_EQ(limiter.Reserve(now), absl::Milliseconds(100));
  EXPECT_EQ(limiter.Reserve(now), absl::Milliseconds(200));
  EXPECT_EQ(limiter.Reserve(now + absl::Seconds(1)), absl::ZeroDuration());
}

}  // namespace
}  // namespace cudagate::testing

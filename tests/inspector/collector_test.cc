#include "inspector/collector.h"

#include <gmock/gmock.h>

#include <future>

#include "tests/support/loopback.h"

namespace cudagate::testing {
namespace {

TEST(Collector, KeepsWhatRunsAndThenWhatWasUsedLastWithinTheBudget) {
  std::vector<cluster::StoredImage> stored;
  int64_t day = 6;
  for (const char* reference : {"new", "recent", "tag", "tag", "indexed", "old"}) {
    stored.push_back({image::Digest::Of(absl::StrCat(day)), reference, absl::StrCat("index-", day),
                      absl::UnixEpoch() + absl::Hours(24 * day), 10});
    --day;
  }
  const auto deleted = [&](int64_t budget) {
    Strings tops;
    for (const auto& one :
         inspector::Expendable(stored, {"tag", "index-2"}, absl::UnixEpoch() + absl::Hours(100), budget))
      tops.push_back(one.top);
    return absl::StrJoin(tops, " ");
  };
  EXPECT_EQ(deleted(40), "index-3 index-1");
  EXPECT_EQ(deleted(39), "index-3 index-1 index-5");
  EXPECT_EQ(deleted(10), "index-3 index-1 index-2 index-6 index-5");
}

TEST(Collector, KeepsAnIndexAndItsVariantsTogether) {
  std::vector<cluster::StoredImage> stored;
  for (const char* part : {"index", "amd64", "arm64"}) stored.push_back({image::Digest::Of(part), "tag", "top"});
  EXPECT_THAT(inspector::Expendable(stored, {"tag"}, absl::InfiniteFuture(), 0), ::testing::IsEmpty());
}

TEST(Collector, DoesNotWaitForItsHourWhileProfilesPourIn) {
  const image::Digest digest = image::Digest::Of("");
  Json list;
  list["items"][0] = {{"metadata", {{"name", "sha256-" + digest.hex()}}}};
  std::promise<std::string> deleted;
  const LoopbackServer server([&](const serve::Request& request) {
    if (request.method == "DELETE") deleted.set_value(request.target);
    return serve::Response{200, absl::StrContains(request.target, cluster::kCudaImages) ? Dump(list) : "{}"};
  });
  const kube::Client client(server.ApiConfig());
  cluster::Profiles profiles(client, Clock::Real());
  const inspector::Collector collector(client, profiles, {.profile_cache_mib = 1}, Clock::Real());
  ImageProfile large;
  large.add_plain_programs(std::string(200'000, 'a'));
  ASSERT_TRUE(profiles.Store(digest, {}, large).ok());
  EXPECT_EQ(deleted.get_future().get(), cluster::CudaImagePath(digest));
}

}  // namespace
}  // namespace cudagate::testing

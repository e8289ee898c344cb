#include "inspector/collector.h"

#include <gmock/gmock.h>

#include <future>

#include "serve/http_server.h"

namespace cudagate::testing {
namespace {

TEST(Collector, KeepsWhatRunsAndThenWhatWasUsedLastWithinTheBudget) {
  std::vector<webhook::StoredImage> stored;
  int64_t day = 6;
  for (const char* reference : {"new", "recent", "tag", "tag", "indexed", "old"}) {
    stored.push_back({image::Digest::Of(absl::StrCat(day)), reference, absl::StrCat("index-", day),
                      absl::UnixEpoch() + absl::Hours(24 * day), 10});
    --day;
  }
  const auto deleted = [&](int64_t budget) {
    Strings tops;
    for (const auto& one :
         webhook::Expendable(stored, {"tag", "index-2"}, absl::UnixEpoch() + absl::Hours(100), budget))
      tops.push_back(one.top);
    return absl::StrJoin(tops, " ");
  };
  EXPECT_EQ(deleted(40), "index-3 index-1");
  EXPECT_EQ(deleted(39), "index-3 index-1 index-5");
  EXPECT_EQ(deleted(10), "index-3 index-1 index-2 index-6 index-5");
}

TEST(Collector, DoesNotWaitForItsHourWhileProfilesPourIn) {
  const image::Digest digest = image::Digest::Of("");
  Json list;
  list["items"][0] = {{"metadata", {{"name", "sha256-" + digest.hex()}}}};
  std::promise<std::string> deleted;
  const auto server = serve::HttpServer::Start({.address = "127.0.0.1"}, [&](const serve::Request& request) {
                        if (request.method == "DELETE") deleted.set_value(request.target);
                        return serve::Response{200, Dump(list)};
                      }).value();
  const kube::Client client({.server = absl::StrCat("http://127.0.0.1:", server->port()), .proxy = ""});
  webhook::Profiles profiles(client);
  const webhook::Collector collector(client, profiles, {.profile_cache_mib = 1});
  ImageProfile large;
  large.add_plain_programs(std::string(200'000, 'a'));
  ASSERT_TRUE(profiles.Store(digest, {}, large).ok());
  EXPECT_EQ(deleted.get_future().get(), webhook::CudaImagePath(digest));
}

}  // namespace
}  // namespace cudagate::testing

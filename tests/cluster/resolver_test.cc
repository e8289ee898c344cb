#include "cluster/resolver.h"
#include "tests/cluster/daemon_fixture.h"

namespace cudagate::testing {
namespace {

class ResolverTest : public DaemonTest {
 protected:
  std::string DigestOfTag(absl::Duration max_age, const std::string& name_space = "team", const Strings& secrets = {}) {
    return resolver.Resolve({registry.Image(), name_space, secrets, {"amd64"}}, max_age)
        .get()
        .value()
        ->resolution.top.ToString();
  }

  cluster::Resolver resolver{api.Client(), settings.registries, clock};
};

TEST_F(ResolverTest, AsksAgainOnlyWhenTheAnswerIsOlderThanTheCallerAllows) {
  EXPECT_EQ(DigestOfTag(cluster::kFreshFor), StringAt(volta, "digest"));
  const int requests = registry_requests;
  tag_has_moved = true;
  clock.Advance(absl::Seconds(2));
  EXPECT_EQ(DigestOfTag(cluster::kFreshFor), StringAt(volta, "digest"));
  EXPECT_EQ(registry_requests, requests);
  EXPECT_EQ(DigestOfTag(absl::Seconds(1)), StringAt(hopper, "digest"));
}

TEST_F(ResolverTest, RenewsAnAnswerThatIsInUseBeforeItIsTooOld) {
  DigestOfTag(cluster::kFreshFor);
  tag_has_moved = true;
  clock.Advance(cluster::kFreshFor - absl::Seconds(1));
  EXPECT_EQ(DigestOfTag(cluster::kFreshFor), StringAt(volta, "digest"));
  Await([&] { return DigestOfTag(cluster::kFreshFor) == StringAt(hopper, "digest"); });
}

TEST_F(ResolverTest, PodsShareAnAnswerOnlyIfTheyShareTheirSecrets) {
  DigestOfTag(cluster::kFreshFor, "team");
  DigestOfTag(cluster::kFreshFor, "team", {"pull"});
  tag_has_moved = true;
  EXPECT_EQ(DigestOfTag(cluster::kFreshFor, "other"), StringAt(volta, "digest"));
  EXPECT_EQ(DigestOfTag(cluster::kFreshFor, "other", {"pull"}), StringAt(hopper, "digest"));
}

TEST_F(ResolverTest, RemembersAFailureOnlyBriefly) {
  const auto requests_for_failure = [&] {
    const int before = registry_requests;
    EXPECT_THAT(std::string(resolver.Resolve({ImageNamed(absent)}, cluster::kFreshFor).get().status().message()),
                ::testing::HasSubstr("no such image"));
    return registry_requests - before;
  };
  EXPECT_GT(requests_for_failure(), 0);
  EXPECT_EQ(requests_for_failure(), 0);
  clock.Advance(absl::Seconds(6));
  EXPECT_GT(requests_for_failure(), 0);
}

}  // namespace
}  // namespace cudagate::testing

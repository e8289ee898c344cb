#include "inspector/settler.h"
#include "tests/cluster/daemon_fixture.h"

namespace cudagate::testing {
namespace {

using ::testing::HasSubstr;

class SettlerTest : public DaemonTest {
 protected:
  SettlerTest() {
    Await([&] { return view.IsSynced(); });
  }

  std::shared_ptr<const policy::Pod> Hold(const std::string& name, const char* more = "{}") {
    Json pod = PodOf(volta, kHeld);
    pod.merge_patch(Json::parse(more));
    api.Put(PodPath(name), pod);
    return std::make_shared<policy::Pod>(policy::Pod::Parse(api.Get(PodPath(name)), "team", settings));
  }

  void AddFittingNode() {
    AddNode("v100", "V100 535.104.05");
    Await([&] { return view.nodes.fleet().ClassOfNode("v100") != nullptr; });
  }

  const cluster::ImageStates read = {
      {.variants = compat::ImageVariants::Of(ImageOf({With(VoltaTorch())})), .identity = "read"}};
  cluster::View view{api.Client(), settings, clock};
  inspector::Settler settler{view, {}};
};

TEST_F(SettlerTest, FailsAPodThatFitsNowhere) {
  EXPECT_EQ(settler.Settle(Hold("train"), read), std::nullopt);
  EXPECT_EQ(PhaseOf("train"), "Failed");
  EXPECT_EQ(Verdicts("fails"), 1);
}

TEST_F(SettlerTest, SteersAndReleasesAPodThatFitsSomewhere) {
  AddFittingNode();
  EXPECT_EQ(settler.Settle(Hold("train"), read), std::nullopt);
  EXPECT_FALSE(IsHeld("train"));
  EXPECT_FALSE(AsArray(kube::RequiredTerms(api.Get(PodPath("train"))["spec"])).empty());
  EXPECT_THAT(AwaitEvent("train", "CudaSteered"), HasSubstr("[no-kernel-image]"));
}

TEST_F(SettlerTest, LeavesAPodAloneThatHasChangedSinceItWasJudged) {
  const auto judged = Hold("train");
  Hold("train");
  EXPECT_GT(settler.Settle(judged, read), clock.Now());
  EXPECT_EQ(PhaseOf("train"), "");
  EXPECT_EQ(Errors("update a held pod"), 0);
}

TEST_F(SettlerTest, HoldsAReplacementUntilItsDeadlineAndThenReleasesIt) {
  settler.Settle(Hold("first", kOwned), read);
  const auto replacement = Hold("replacement", kOwned);
  EXPECT_EQ(settler.Settle(replacement, read), clock.Now() + cluster::kFreshFor);
  EXPECT_TRUE(IsHeld("replacement"));
  clock.Advance(settings.max_hold);
  EXPECT_EQ(settler.Settle(replacement, read), std::nullopt);
  EXPECT_FALSE(IsHeld("replacement"));
  EXPECT_EQ(FailedOpen("round-spent"), 1);
}

TEST_F(SettlerTest, FailsNoPodWhileTheNodesMayBeStale) {
  BreakNodeWatch();
  const auto pod = Hold("train");
  EXPECT_GT(settler.Settle(pod, read), clock.Now());
  clock.Advance(settings.max_hold);
  EXPECT_EQ(settler.Settle(pod, read), std::nullopt);
  EXPECT_FALSE(IsHeld("train"));
  EXPECT_EQ(PhaseOf("train"), "");
  EXPECT_EQ(FailedOpen("stale-fleet"), 1);
  EXPECT_EQ(FailedOpen("round-spent"), 0);
}

TEST_F(SettlerTest, TriesAgainAfterAnError) {
  AddFittingNode();
  api.Refuse("PATCH");
  EXPECT_GT(settler.Settle(Hold("train"), read), clock.Now());
  EXPECT_EQ(Errors("update a held pod"), 1);
}

}  // namespace
}  // namespace cudagate::testing

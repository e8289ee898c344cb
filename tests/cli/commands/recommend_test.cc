#include "tests/cli/saved_fleet.h"

namespace cudagate::testing {
namespace {

class RecommendTest : public SavedFleetTest {
 protected:
  Json AdviceOn(const std::string& image) const {
    return Json::parse(OnFleet({"recommend", image, "-o", "json"}).text);
  }

  std::string Push(const Layer& layer) { return blobs.WriteLayout(scratch, {{"1", blobs.AddImage(layer)}}); }
};

TEST_F(RecommendTest, NamesTheNewestBuildThatFitsEveryNode) {
  AddNodes("V100", "535.104.05", 3);
  AddNodes("B200", "580.95.05", 2);
  const Output output = OnFleet({"recommend"});
  EXPECT_EQ(output.status, 0);
  EXPECT_THAT(output.text, ::testing::StartsWith("torch==2.10.0+cu129 runs on every node, 5 in all.\n"));
  EXPECT_THAT(output.text, ContainsRegex("\n12.8 to 12.9 +5/5 +-\n"));
  EXPECT_THAT(output.text, HasSubstr("for sm_70, sm_100,"));
  EXPECT_THAT(OnFleet({"recommend", "-l", "pool=B200"}).text,
              ContainsRegex("^torch==[^ ]+cu13. runs on every node, 2 in"));
}

TEST_F(RecommendTest, AgreesWithCheckOnEveryBuildThatItLists) {
  AddNodes("P100", "470.82.01", 2);
  AddNodes("T4", "535.104.05");
  DeclarePool("spare", "B200");
  const Json advice = Json::parse(OnFleet({"recommend", "-o", "json"}).text);
  Strings arguments = {"check", "-o", "json"};
  for (const Json& build : advice["torch"]) arguments.push_back(build["build"]);
  const Json checked = Json::parse(OnFleet(arguments).text)["workloads"];
  ASSERT_GT(checked.size(), 20);
  for (size_t i = 0; i < checked.size(); ++i) {
    const Json& container = checked[i]["containers"][0];
    Strings failing = AsStrings(container["likelyFailsOn"]);
    for (const auto& [name, verdict] : AsStringMap(container["classes"])) {
      if (verdict == "fails") failing.push_back(name);
    }
    EXPECT_THAT(AsStrings(advice["torch"][i]["failsOn"]), ::testing::UnorderedElementsAreArray(failing))
        << arguments[i + 3];
  }
}

TEST_F(RecommendTest, NeverHidesWhatABuildWouldLose) {
  AddNodes("P100", "535.104.05", 2);
  AddNodes("H100", "535.104.05", 3);
  AddNodes("B200", "580.95.05", 9);
  const Json advice = AdviceOn(hopper_image);
  EXPECT_EQ(advice["now"]["nodes"], 5);
  EXPECT_EQ(advice["torch"][0]["loses"], Json::array());
  for (const Json& build : advice["torch"]) {
    for (const std::string& name : AsStrings(build["failsOn"]))
      EXPECT_NE(Contains(build["loses"], name), Contains(advice["now"]["failsOn"], name)) << build;
  }
  const Output output = OnFleet({"recommend", hopper_image});
  EXPECT_THAT(Unwrapped(output), HasSubstr("runs on 5 of 14 nodes and fails on B200."));
  EXPECT_THAT(output.text, ContainsRegex("torch==[^ ]+ +3.10 to 3.14 +12/14 +P100 +gains B200; loses P100\n"));
  // Under a command that idles, torch's faults are mere warnings.
  EXPECT_EQ(OnFleet({"recommend", hopper_image, "--", "sleep", "1"}).text, output.text);
  EXPECT_THAT(Unwrapped(OnFleet({"check", hopper_image})),
              HasSubstr("this one fails on sm_60 with driver 535, where the image runs now"));
}

TEST_F(RecommendTest, KeepsToTheImagesPython) {
  AddNodes("A100", "580.95.05");
  AddNodes("B200", "580.95.05");
  const std::string image =
      Push(Layer()
               .Symlink("/opt/conda/bin/python", "python3.8")
               .Binary("/opt/conda/bin/python3.8")
               .Install({"2.3.1+cu121", "12.1", "sm_80"}, "/opt/conda/lib/python3.8/site-packages"));
  const Json advice = AdviceOn(image);
  EXPECT_EQ(advice["now"]["python"], "3.8");
  EXPECT_EQ(advice["torch"][0]["build"], "torch==2.4.1+cu124");
  EXPECT_EQ(advice["withOtherPython"]["fitsAll"], true);
  EXPECT_THAT(Unwrapped(OnFleet({"recommend", image})),
              ContainsRegex("With Python 3.11 to 3.15, torch==.* It gains B200"));
}

TEST_F(RecommendTest, OffersArmNodesOnlyWhatIsBuiltForThem) {
  AddNodes("GH200", "535.104.05", 1, "arm64");
  const Json advice = Json::parse(OnFleet({"recommend", "-o", "json"}).text);
  ASSERT_GT(advice["torch"].size(), 0);
  EXPECT_THAT(Dump(advice["torch"]), Not(HasSubstr("cu121")));
  EXPECT_THAT(OnFleet({"recommend"}).text, HasSubstr("not known for a node's CPU counts as failing"));
}

TEST_F(RecommendTest, SaysWhatItCannotAdviseOn) {
  EXPECT_EQ(OnFleet({"recommend"}).status, 3);
  AddNodes("A100", "535.104.05");
  AddUnlabelledNode();
  EXPECT_EQ(OnFleet({"recommend", volta_image + "-absent"}).status, 3);
  const Output output = OnFleet({"recommend", Push(Layer().Python())});
  EXPECT_THAT(output.text, ::testing::AllOf(HasSubstr("It uses no torch"), Not(HasSubstr("torch==")),
                                            HasSubstr("leaves out 1 GPU node without cudagate labels")));
}

}  // namespace
}  // namespace cudagate::testing

// What any release has stored must open whole. The samples use every field of their version, and never change.
#include "base/file.h"
#include "base/proto_json.h"
#include "cluster/cuda_image.h"
#include "tests/compat/verdicts.h"

namespace cudagate::testing {
namespace {

TEST(Stored, Version1OpensWholeAndGivesItsVerdict) {
  const std::string node_text = ReadFile(TESTS_DIR "/stored/node-profile-1.json").value();
  const NodeProfile node = compat::ParseNodeProfile(node_text).value();
  EXPECT_EQ(Json::parse(ToStoredJson(node)), Json::parse(node_text));

  Json object = Json::parse(ReadFile(TESTS_DIR "/stored/cuda-image-1.json").value());
  const ImageProfile image = cluster::ProfileIn(object).value();
  EXPECT_EQ(Json::parse(ToStoredJson(image)), object["profile"]);
  EXPECT_EQ(VerdictOn(std::make_shared<compat::Image>(image), Node::FromProfile(node)).verdict(), "fails");

  object["profile"]["addedLater"] = 1;
  EXPECT_TRUE(cluster::ProfileIn(object).ok());
  object["profile"]["formatVersion"] = 99;
  EXPECT_FALSE(cluster::ProfileIn(object).ok());
}

}  // namespace
}  // namespace cudagate::testing

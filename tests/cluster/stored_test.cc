// What any release has stored must open whole. The samples use every field of their version, and never change.
#include "base/file.h"
#include "base/proto_json.h"
#include "cluster/cuda_image.h"
#include "policy/fleet.h"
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

TEST(Stored, WhatScanner1AddedOpensWholeAndIsFollowed) {
  const Json object = Json::parse(ReadFile(TESTS_DIR "/stored/cuda-image-1-scanner-1.json").value());
  ImageProfile image = cluster::ProfileIn(object).value();
  EXPECT_EQ(Json::parse(ToStoredJson(image)), object["profile"]);
  EXPECT_EQ(Judged(std::make_shared<compat::Image>(image), "A100 535.104"), "fails: wrong-platform");
  image.clear_has_only_foreign_programs();
  EXPECT_EQ(Judged(std::make_shared<compat::Image>(image), "A100 535.104"), "fails: no-kernel-image");
}

TEST(Stored, Version1OfTheFleetsMemoryOpensWhole) {
  const Json stored = Json::parse(ReadFile(TESTS_DIR "/stored/fleet-memory-1.json").value());
  FleetMemory memory;
  ASSERT_TRUE(FromJson(stored.dump(), memory).ok());
  const policy::Settings settings;
  policy::Fleet fleet(settings);
  fleet.Recall(memory);
  EXPECT_EQ(Json::parse(ToStoredJson(fleet.Memory(absl::FromUnixSeconds(1000)))), stored);
}

TEST(Stored, AFactThatTheFirstScannerNeverRecordedIsUnknown) {
  const Node node =
      Node::FromProfile(compat::ParseNodeProfile(ReadFile(TESTS_DIR "/stored/node-profile-1.json").value()).value());
  const ImageProfile stored =
      cluster::ProfileIn(Json::parse(ReadFile(TESTS_DIR "/stored/cuda-image-1.json").value())).value();
  Strings codes;
  const Verdict verdict = VerdictOn(std::make_shared<compat::Image>(stored), node);
  for (const Finding& finding : verdict.findings()) codes.push_back(finding.code());
  EXPECT_THAT(codes, ::testing::ElementsAre("no-kernel-image"));

  // It did not look for other users of the GPU, nor keep what a script does.
  const auto as_first_scanned = [](const Layer& layer) {
    ImageProfile profile = ImageOf({layer})->profile();
    profile.clear_scanner_version();
    for (ScriptGroup& group : *profile.mutable_scripts()) group.mutable_traits()->clear_effects();
    return std::make_shared<compat::Image>(profile);
  };
  EXPECT_EQ(Judged(as_first_scanned(With(CpuTorch())), "A100 535.104"), "likely: cpu-only-build");
  EXPECT_EQ(Judged(as_first_scanned(With(VoltaTorch()).File("/run.sh", "#!/bin/sh\n. /mnt/bin/activate\npython\n")),
                   "A100 535.104", {.command = {"/run.sh"}, .mounts = {"/mnt"}}),
            "likely: no-kernel-image");
}

}  // namespace
}  // namespace cudagate::testing

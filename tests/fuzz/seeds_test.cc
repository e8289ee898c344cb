#include <gmock/gmock.h>

#include <random>

#include "base/json.h"
#include "tests/fuzz/targets.h"
#include "tests/support/random.h"

namespace cudagate::testing {
namespace {

// Keeps the fuzzer's targets working between its runs.
TEST(FuzzTargets, HoldForTheirSeedsAndForDamagedOnes) {
  std::mt19937 random(1);
  for (const auto& [name, target] : FuzzTargets()) {
    for (std::string input : target.seeds()) {
      for (int changes = 0; changes < 50; ++changes) {
        EXPECT_NO_THROW(target.run(input)) << name;
        input[random() % input.size()] = static_cast<char>(random());
      }
    }
  }
}

// Damaged bytes seldom leave JSON whole, so this damages values.
TEST(FuzzTargets, AnAttachedProfileMayHoldAnyValues) {
  const FuzzTarget target = FuzzTargets().at("attached-profile");
  const Json seed = Json::parse(target.seeds().front()).flatten();
  const Json texts = {"", "/", "/opt/conda", "..", "0", "99999999999.1", "$ORIGIN", "torch", "\n", "sm_"};
  const Json numbers = {0, 1, -1, 2147483647};
  Random random(19);
  for (int round = 0; round < 500; ++round) {
    Json profile = seed;
    for (Json& value : profile) {
      if (!value.is_boolean() && random.OneIn(30)) value = random.From(value.is_string() ? texts : numbers);
    }
    EXPECT_NO_THROW(target.run(Dump(profile.unflatten()))) << round;
  }
}

}  // namespace
}  // namespace cudagate::testing

#include <gmock/gmock.h>

#include <random>

#include "tests/fuzz/targets.h"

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

}  // namespace
}  // namespace cudagate::testing

// Our tables, against what tests/real/test_tables.py recorded of real compilers and wheels.
#include <gmock/gmock.h>

#include "base/file.h"
#include "base/json.h"
#include "compat/facts/gpus.h"
#include "compat/facts/libraries.h"
#include "compat/facts/torch_builds.h"

namespace cudagate::testing {
namespace {

Json Recorded(const std::string& name) { return Json::parse(ReadFile(TESTS_DIR "/stacks/tables/" + name).value()); }

TEST(Tables, CompilersKnowTheGpusThatRealOnesDo) {
  const Json compilers = Recorded("compilers.json");
  ASSERT_FALSE(compilers.empty());
  for (const auto& row : compilers.items()) {
    std::vector<int> ours;
    for (const int sm : {35, 37, 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 107, 120, 121}) {
      if (compat::FitOfCompiler(compat::V(row.key()), compat::CapabilityOfSm(sm)) == compat::Fit::kFits)
        ours.push_back(sm);
    }
    EXPECT_EQ(Json(ours), row.value()) << row.key();
  }
}

TEST(Tables, TorchsWheelsAreThoseOnPyPi) {
  const Json recorded = Recorded("torch-wheels.json");
  ASSERT_FALSE(recorded.empty());
  const std::vector<compat::TorchWheel> wheels = compat::PublishedWheels("amd64");
  for (const auto& row : recorded.items()) {
    const auto wheel =
        std::ranges::find(wheels, row.key(), [](const compat::TorchWheel& one) { return one.name.ToString(); });
    ASSERT_NE(wheel, wheels.end()) << row.key();
    Strings targets;
    for (const compat::Target& target : wheel->targets) targets.push_back(target.Name());
    EXPECT_EQ(absl::StrJoin(targets, " "), StringAt(row.value(), "targets")) << row.key();
    // The record starts at Python 3.8.
    EXPECT_EQ(Json({std::max(wheel->pythons.oldest, 8), wheel->pythons.newest}), At(row.value(), "pythons"))
        << row.key();
  }
}

}  // namespace
}  // namespace cudagate::testing

#include "tests/policy/simulation.h"

namespace cudagate::testing {
namespace {

// In parts, which run side by side and stay within the time limit under a sanitizer.
using SimulatedSeeds = ::testing::TestWithParam<unsigned>;
constexpr unsigned kSeedsInAPart = 1000;

TEST_P(SimulatedSeeds, NoPodIsWronglyRejectedOrSilentlyStrandedAndJobsEnd) {
  Tally tally;
  for (unsigned seed = GetParam(); seed < GetParam() + kSeedsInAPart; ++seed) {
    Simulation(seed, tally).Run();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  // The runs must reach each case, or they show nothing.
  EXPECT_GT(tally.denied, 100);
  EXPECT_GT(tally.failed_for_jobs, 100);
  EXPECT_GT(tally.told_why, 100);
  EXPECT_GT(tally.steered_provisionally, 100);
}

INSTANTIATE_TEST_SUITE_P(From, SimulatedSeeds, ::testing::Range(0U, 10 * kSeedsInAPart, kSeedsInAPart));

}  // namespace
}  // namespace cudagate::testing

#include <gmock/gmock.h>

#include "cluster/claims.h"

namespace cudagate::testing {
namespace {

TEST(Claims, OnlyOneThatIsBoundToBringAGpuCounts) {
  const Json spec = Json::parse(R"({"devices": {"requests": [
      {"name": "beta", "deviceClassName": "gpu"}, {"name": "stable", "exactly": {"deviceClassName": "gpu"}},
      {"name": "any-gpu", "firstAvailable": [{"deviceClassName": "gpu"}, {"deviceClassName": "mig"}]},
      {"name": "maybe", "firstAvailable": [{"deviceClassName": "gpu"}, {"deviceClassName": "amd"}]},
      {"name": "network", "exactly": {"deviceClassName": "nic"}}]}})");
  for (const char* request : {"", "beta", "stable", "any-gpu"})
    EXPECT_TRUE(cluster::SourceBringsGpu({{"spec", spec}}, request, {"gpu", "mig"})) << request;
  for (const char* request : {"maybe", "network", "absent"})
    EXPECT_FALSE(cluster::SourceBringsGpu({{"spec", spec}}, request, {"gpu", "mig"})) << request;
}

// A decision is remembered by the fingerprint, and a review is read only in the listed fields.

}  // namespace
}  // namespace cudagate::testing

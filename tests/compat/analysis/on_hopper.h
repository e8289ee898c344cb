// Most tests of the analysis ask whether code that lacks kernels for an H100 is what runs there.
#pragma once

#include "tests/compat/verdicts.h"

namespace cudagate::testing {

inline constexpr char kH100[] = "H100 535.104 cdi 1.18.1";
inline constexpr char kFails[] = "fails: no-kernel-image";
inline constexpr char kLikely[] = "likely: no-kernel-image";
inline constexpr char kWarns[] = "warns: no-kernel-image";

inline std::string SiteOf(const std::string& prefix) { return prefix + "/lib/python3.10/site-packages"; }

// The Python on PATH has no code for an H100; the one in envs/good has.
inline Layer TwoEnvironments() {
  return With(AmpereTorch()).Python("/opt/conda/envs/good").Install(HopperTorch(), SiteOf("/opt/conda/envs/good"));
}

}  // namespace cudagate::testing

#include "compat/facts/package_builds.h"

namespace cudagate::compat {

std::vector<const PackageBuild*> BuildsOf(string_view package) {
  constexpr string_view kFromTuring = "75 80 86 90 100 120";
  constexpr string_view kFromVolta = "70 75 80 86 90 100 120";
  constexpr string_view kFromMaxwell = "50 60 70 75 80 90 100 120";
  // From the wheels on PyPI, and from vLLM's release scripts for its other variant. For vLLM and SGLang, the targets
  // are those that their torch has too.
  static const std::vector<PackageBuild> kBuilds = {
      {{"vllm"}, "use vllm==0.35.0", {13, 2}, kFromTuring, {13, 0}, {11, 14}},
      {{"vllm"},
       "use vLLM's CUDA 12.9 build, which ends with the image vllm/vllm-openai:v0.32.0-cu129",
       {12, 9},
       kFromTuring,
       {12, 9}},
      {{"vllm"}, "use vllm==0.19.1", {12, 9}, kFromVolta, {12, 8}, {10, 13}},
      {{"sglang"}, "use sglang==0.5.23", {13, 0}, "80 86 90 100 120", {13, 0}, {11, 13}},
      {{"sglang"}, "use sglang==0.5.10", {12, 8}, "80 86 90 100 120", {12, 8}, {10, 14}},
      {{"jaxlib"}, "use jax[cuda12]", {12, 9}, kFromTuring, {12, 9}},
      {{"jaxlib"}, "use jax[cuda12] with nvidia-cudnn-cu12==9.10.2.21", {12, 9}, kFromMaxwell, {12, 9}},
      {{"tensorflow"}, "use tensorflow[and-cuda]==2.14.1", {11, 8}, "35 50 60 70 75 80+", {}, {9, 11}},
      {{"onnxruntime"}, "use onnxruntime-gpu==1.26.0", {12, 8}, "60 70 75 80 86 90+", {}, {11, 14}},
      {{"onnxruntime"}, "use onnxruntime-gpu==1.18.1", {11, 8}, "52 60 61 70 75 80+", {}, {8, 12}},
      {{"cupy"}, "use cupy-cuda12x", {12, 9}, kFromMaxwell},
      {{"cupy"}, "use cupy-cuda11x==13.6.0", {11, 8}, "35 50 60 70 75 80 90", {}, {9, 13}},
      {{"xgboost"}, "use xgboost==3.3.0", {12, 9}, "75 80 90 100 120+", {}, {12, 99}},
      {{"xgboost"}, "use xgboost==3.2.0", {12, 9}, "50 60 70 80 90 100 120+", {}, {10, 99}},
      {{"ctranslate2"}, "use ctranslate2==3.24.0", {11, 2}, "35 50 60 70 75 80 86+", {}, {8, 12}},
      {{"cudf_cu*", "libcudf_cu*", "pylibcudf_cu*"}, "use cudf-cu12", {12, 9}, kFromVolta},
  };
  std::vector<const PackageBuild*> builds;
  for (const PackageBuild& build : kBuilds) {
    if (MatchesAny(package, build.packages)) builds.push_back(&build);
  }
  return builds;
}

}  // namespace cudagate::compat

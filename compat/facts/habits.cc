#include "compat/facts/habits.h"

namespace cudagate::compat {

const Habits& HabitsOf(string_view package) {
  static const std::vector<Habits> kHabits = {
      {.package = "torch",
       .relies_on_loader = true,
       .finds_wheels_from = Version(1, 13),
       .checks_cudnn = true,
       .skips_checks = "PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"},
      {.package = "tensorflow",
       .falls_back = true,
       .opens = {"cudart", "cublas", "cublasLt", "cufft", "cusolver", "cusparse", "cudnn"},
       .opener = {"libtensorflow_framework*"},
       .relies_on_loader = true,
       .checks_cudnn = true},
      {.package = "jaxlib",
       .falls_back = true,
       .opens = {"cudart", "cublas", "cufft", "cusparse", "cudnn"},
       .relies_on_loader = true,
       .finds_wheels_from = V("0.6.2"),
       .checks_cudnn = true,
       .skips_checks = "JAX_SKIP_CUDA_CONSTRAINTS_CHECK",
       .oldest_runtime = Version(12, 1)},
      {.package = "onnxruntime",
       .falls_back = true,
       .opens = {"cudnn"},
       .opens_from = Version(1, 28),
       .relies_on_loader = true,
       .has_preload = true},
      {.package = "cupy",
       .falls_back = true,
       .opens = {"nvrtc"},
       .relies_on_loader = true,
       .searches_widely_from = Version(14)},
      {.package = "paddle", .opens = {"cudnn"}},
      {.package = "ctranslate2", .opens = {"cublas"}, .relies_on_loader = true, .imports_torch_before = V("4.8.2")},
      {.package = "torchvision", .core = {"_C.so", "_C_stable.so"}, .core_from = Version(0, 16)},
      {.package = "torchaudio", .core = {"libtorchaudio.so", "libtorchaudio.abi3.so"}},
      {.package = "flash_attn", .core = {"flash_attn_2_cuda.*", "flash_attn_cuda.*"}},
      {.package = "vllm", .core = {"_C.*", "_C_stable_libtorch.*"}, .core_from = Version(0, 7), .needs_triton = true},
      {.package = "sglang", .needs_triton = true},
      {.package = "unsloth", .needs_triton = true},
  };
  static const Habits kNone;
  const auto found = std::ranges::find(kHabits, package, &Habits::package);
  return found == kHabits.end() ? kNone : *found;
}

}  // namespace cudagate::compat

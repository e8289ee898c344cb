#include "compat/facts/frameworks.h"

#include "base/paths.h"

namespace cudagate::compat {

bool MatchesAny(string_view name, const NamePatterns& patterns) {
  return std::ranges::any_of(patterns, [&](string_view pattern) {
    return absl::ConsumeSuffix(&pattern, "*") ? absl::StartsWith(name, pattern) : name == pattern;
  });
}

// From the wheels' own files.
const std::vector<Framework>& Frameworks() {
  static const std::vector<Framework> kFrameworks = {
      {.module = "torch",
       .names = {"torch", "functorch", "caffe2"},
       .libraries = {"libtorch.so*", "libtorch_*", "libc10*", "libcaffe2*"},
       .imported_files = {{"libtorch_global_deps*", "_C.*", "libtorch_python*"}, {"libtorch*"}},
       .build_file = {.path = "/version.py",
                      .version_key = "__version__",
                      .cuda_version_keys = {"cuda"},
                      .cuda_key = "cuda",
                      .rocm_key = "hip",
                      .xpu_key = "xpu"},
       .cpu_only_error = "Torch not compiled with CUDA enabled",
       .rocm_error = "No HIP GPUs are available",
       .old_driver_error = "The NVIDIA driver on your system is too old"},
      {.module = "tensorflow",
       .names = {"tensorflow", "tensorflow_core", "tensorflow_cpu", "tensorflow_gpu", "tensorflow_rocm", "tf_nightly"},
       .libraries = {"libtensorflow_framework*", "libtensorflow_cc*"},
       .build_file = {.path = "/python/platform/build_info.py",
                      .cuda_version_keys = {"cuda_version", "cuda_version_number"},
                      .cudnn_version_keys = {"cudnn_version", "cudnn_version_number"},
                      .cuda_key = "is_cuda_build",
                      .rocm_key = "is_rocm_build"},
       .cpu_distributions = {"tensorflow_cpu"},
       .cuda_install = "install tensorflow[and-cuda] in its place"},
      {.module = "jaxlib",
       .names = {"jax", "jaxlib*", "jax_plugins*", "jax_cuda*", "jax_rocm*"},
       .cuda_distributions = {"jax_cuda*"},
       .rocm_distributions = {"jax_rocm*"},
       .cpu_distributions = {"jaxlib"},
       .plugin = "xla_cuda_plugin.so",
       .often_on_cpu = true,
       .cuda_install = "install JAX with its CUDA plugin, such as jax[cuda12]"},
      {.module = "onnxruntime",
       .names = {"onnxruntime", "onnxruntime_gpu", "onnxruntime_rocm", "onnxruntime_migraphx"},
       .imported_files = {{"libonnxruntime_providers_cuda*"}},  // The TensorRT provider is optional.
       .cuda_distributions = {"onnxruntime_gpu"},
       .rocm_distributions = {"onnxruntime_rocm", "onnxruntime_migraphx"},
       .cpu_distributions = {"onnxruntime"},
       .variants_overwrite = true,
       .often_on_cpu = true,
       .cuda_install = "install onnxruntime-gpu in its place"},
      {.module = "cupy",
       .names = {"cupy", "cupyx", "cupy_backends", "cupy_cuda*"},
       .cuda_distributions = {"cupy_cuda*"},
       .variants_overwrite = true,
       .compiles_kernels = true},
      {.module = "paddle",
       .names = {"paddle", "paddlepaddle", "paddlepaddle_gpu"},
       .libraries = {"libpaddle.so", "libphi*"},
       .imported_files = {{"libpaddle.so", "core_avx.so"}},
       .build_file = {.path = "/version/__init__.py",
                      .version_key = "full_version",
                      .cuda_version_keys = {"cuda_version"},
                      .cudnn_version_keys = {"cudnn_version"},
                      .cuda_key = "cuda_version"},
       .cuda_distributions = {"paddlepaddle_gpu"},
       .cpu_distributions = {"paddlepaddle"},
       .variants_overwrite = true,
       .cuda_install = "install paddlepaddle-gpu in its place"},
  };
  return kFrameworks;
}

const Framework* FrameworkNamed(string_view name) {
  const auto found =
      std::ranges::find_if(Frameworks(), [&](const Framework& one) { return MatchesAny(name, one.names); });
  return found == Frameworks().end() ? nullptr : &*found;
}

const Framework& Torch() {
  static const Framework& torch = *FrameworkNamed("torch");
  return torch;
}

bool IsFrameworkLibrary(string_view name) {
  return std::ranges::any_of(Frameworks(), [&](const Framework& one) { return MatchesAny(name, one.libraries); });
}

bool IsTorchLibrary(string_view name) {
  return StartsWithAny(name, {"libc10", "libcaffe2", "libtorch.so", "libtorch_cpu", "libtorch_cuda", "libtorch_hip",
                              "libtorch_nvshmem", "libtorch_python", "libtorch_xpu"});
}

bool IsCompanion(string_view module) { return IsOneOf(module, {"torchvision", "torchaudio"}); }

std::optional<BuildStatement> AsBuildStatement(string_view path) {
  static const BuildFile kOfCompanions{.path = "/version.py", .version_key = "__version__"};
  if (absl::EndsWith(path, kOfCompanions.path) && IsCompanion(BaseName(DirName(path))))
    return BuildStatement{DirName(DirName(path)), BaseName(DirName(path)), &kOfCompanions};
  for (const Framework& framework : Frameworks()) {
    string_view package = path;
    if (framework.build_file.path.empty() || !absl::ConsumeSuffix(&package, framework.build_file.path)) continue;
    if (absl::StartsWith(BaseName(package), framework.module) && MatchesAny(BaseName(package), framework.names))
      return BuildStatement{DirName(package), framework.module, &framework.build_file};
  }
  return std::nullopt;
}

}  // namespace cudagate::compat

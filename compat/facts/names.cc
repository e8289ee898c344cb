#include "compat/facts/names.h"

#include "base/paths.h"

namespace cudagate::compat {

bool IsDriverLibrary(string_view name) {
  return StartsWithAny(name, {"libcuda.so", "libcudadebugger", "libnvidia-", "libnvcuvid", "libnvoptix"});
}

bool IsNvidiaLibrary(string_view name) {
  return IsDriverLibrary(name) ||
         StartsWithAny(
             name,
             {"libaccinj",     "libcheckpoint.so", "libcublas",         "libcudart",  "libcudla",   "libcudnn",
              "libcudss",      "libcufft",         "libcufile",         "libcuinj",   "libcupti",   "libcurand",
              "libcusolver",   "libcusparse",      "libcutensor",       "libmyelin",  "libnccl",    "libnpp",
              "libnvblas",     "libnvcomp",        "libnvfatbin",       "libnvgraph", "libnvinfer", "libnvJitLink",
              "libnvjpeg",     "libnvonnxparser",  "libnvparsers",      "libnvperf",  "libnvrtc",   "libnvshmem",
              "libnvToolsExt", "libnvvm",          "libpcsamplingutil", "nvshmem_"});
}

bool IsSupportLibrary(string_view name) {
  return IsNvidiaLibrary(name) ||
         StartsWithAny(name, {"libmagma", "libgloo", "libuct", "libucm", "libucp", "libucx", "libucc", "libmpi",
                              "libgdrapi", "libhcoll", "libsharp", "mca_"});
}

bool IsBackendLibrary(string_view name) { return StartsWithAny(name, {"libggml-cuda", "libbitsandbytes_cuda"}); }

bool IsMixableLibrary(string_view name) { return StartsWithAny(name, {"libcudnn", "libnvJitLink"}); }

std::optional<Version> CudaOfSoname(string_view soname) {
  // Wheels rename what they bundle: libcudart-1b201d85.so.10.1. Only these two follow CUDA's own major version.
  const size_t suffix = soname.find(".so.");
  if (!StartsWithAny(soname, {"libcudart", "libcublas"}) || suffix == string_view::npos) return std::nullopt;
  const std::optional<Version> version = Version::Parse(soname.substr(suffix + 4));
  return version ? std::optional(version->Truncated(version->major() < 11 ? 2 : 1)) : std::nullopt;
}

bool IsToolkitPath(string_view path) {
  return ContainsAny(path, {"/extras/demo_suite/", "/extras/CUPTI/", "/extras/Debugger/", "/compute-sanitizer",
                            "/nsight", "/Nsight", "/hpcx/", "/gds/tools/", "/stubs/", "/nvvm/"}) ||
         StartsWithAny(BaseName(path), {"__nvcc", "cuda-gdb", "cuda-memcheck", "nvprof", "ucx_", "ucc_"}) ||
         absl::EndsWith(path, "_perf") || absl::EndsWith(path, "_perf_mpi");
}

bool IsPackageCache(string_view path) {
  if (ContainsAny(path, {"/.cache/pip/", "/uv/archive-v"})) return true;
  // conda unpacks into pkgs/NAME-VERSION-BUILD.
  const size_t cache = path.find("/pkgs/");
  if (cache == string_view::npos) return false;
  const string_view rest = path.substr(cache + 6);
  return std::ranges::count(rest.substr(0, rest.find('/')), '-') >= 2 || absl::StartsWith(rest, "https/");
}

bool IsPythonName(string_view program) {
  absl::ConsumePrefix(&program, "platform-");
  return absl::ConsumePrefix(&program, "python") && program.find_first_not_of("0123456789.mtd") == string_view::npos;
}

bool IsShellName(string_view program) { return IsOneOf(program, {"sh", "bash", "dash", "ash", "zsh", "ksh"}); }

bool IsWrapperName(string_view program) {
  return IsOneOf(program, {"busybox", "catatonit", "chrt",    "docker-init", "dumb-init", "env",     "fixuid",
                           "gosu",    "ionice",    "mpiexec", "mpirun",      "nice",      "nohup",   "nsys",
                           "numactl", "setpriv",   "setsid",  "srun",        "stdbuf",    "su-exec", "taskset",
                           "time",    "timeout",   "tini",    "tini-static"});
}

bool IsLauncherName(string_view program) {
  return absl::StartsWith(program, "jupyter") ||
         IsOneOf(program, {"conda", "hatch", "mamba", "micromamba", "pdm", "pip", "pip3", "pipenv", "pipx", "pixi",
                           "poetry", "supervisord", "uv", "uvx"});
}

PackageKind KindOfPackage(string_view name) {
  if (FrameworkNamed(name) != nullptr) return PackageKind::kFramework;
  if (IsOneOf(name, {"apex", "bitsandbytes", "deepspeed", "flash_attn", "flashinfer", "sgl_kernel", "torchaudio",
                     "torchvision", "transformer_engine", "vllm", "xformers"})) {
    return PackageKind::kExtension;
  }
  if (absl::StartsWith(name, "tensorrt") ||
      IsOneOf(name, {"numba_cuda", "pycuda", "taichi", "tinygrad", "warp_lang"})) {
    return PackageKind::kJitEngine;
  }
  if (IsOneOf(name, {"cuda_bindings", "cuda_python", "numba", "pyopencl", "mujoco", "lightgbm", "wgpu"}))
    return PackageKind::kOptionalJit;
  if (StartsWithAny(name, {"nvidia", "~"}) || IsOneOf(name, {"cuda", "cusparselt", "triton"}))
    return PackageKind::kSupport;
  return PackageKind::kOther;
}

std::string TopLevelModule(string_view relative_path) {
  return absl::AsciiStrToLower(relative_path.substr(0, relative_path.find_first_of("./")));
}

}  // namespace cudagate::compat

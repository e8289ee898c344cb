#include "compat/facts/crashes.h"

#include <span>

namespace cudagate::compat {
namespace {

constexpr std::array<string_view, 8> kCudaLibraries = {"libcud",  "libcublas", "libcusparse", "libcufft",
                                                       "libnccl", "libnvrtc",  "libnvinfer",  "libnvJitLink"};

// The signs are the texts of cudaGetErrorString and cuGetErrorName, and those of each library's own source. Where a
// line has two, the earlier row counts.
constexpr KnownCrash kKnownCrashes[] = {
    {"no-kernel-image",
     KindOf("no-kernel-image"),
     Blame::kClass,
     {"no kernel image is available", "CUDA_ERROR_NO_BINARY_FOR_GPU", "cudaErrorNoKernelImageForDevice",
      "CUBLAS_STATUS_ARCH_MISMATCH"},
     "some of its code was not compiled for this GPU",
     "use a build with code for this GPU, or add the GPU to TORCH_CUDA_ARCH_LIST where you compile"},
    {"ptx-too-new",
     KindOf("ptx-too-new"),
     Blame::kClass,
     {"PTX was compiled with an unsupported toolchain", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
      "cudaErrorUnsupportedPtxVersion"},
     "its PTX is newer than the driver's compiler",
     "build a cubin for this GPU, use a build for an older CUDA, or upgrade the driver"},
    {"kernel-image-invalid",
     KindOf("driver-too-old"),
     Blame::kClass,
     {"device kernel image is invalid", "CUDA_ERROR_INVALID_IMAGE"},
     "the driver cannot read its GPU code, which a newer CUDA compiled",
     "use a build for an older CUDA, or upgrade the driver"},
    {"driver-too-old",
     KindOf("driver-too-old"),
     Blame::kClassOrNode,
     {"CUDA driver version is insufficient", "The NVIDIA driver on your system is too old",
      "cudaErrorInsufficientDriver"},
     "its CUDA is newer than the driver supports, or the container got no driver",
     "use a build for an older CUDA, or upgrade the driver"},
    {"compat-unsupported-gpu",
     KindOf("compat-unsupported-gpu"),
     Blame::kClassOrNode,
     {"forward compatibility was attempted on non supported HW", "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"},
     "it loaded a compat libcuda that does not support this GPU",
     "remove the compat directory from the image, or upgrade the driver"},
    {"driver-mismatch",
     KindOf("compat-driver-mismatch"),
     Blame::kClassOrNode,
     {"unsupported display driver / cuda driver combination", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
      "river/library version mismatch"},
     "the libcuda that it loaded does not match the node's kernel driver",
     "take the image's own libcuda off the library path. If it has none, reboot the node to finish a driver upgrade"},
    {"requirement-unmet",
     KindOf("requirement-unmet"),
     Blame::kClass,
     {"requirement error: unsatisfied condition"},
     "the node does not meet one of the image's NVIDIA_REQUIRE_* variables",
     "upgrade the driver, or use an image for an older CUDA"},
    {"driver-not-found",
     KindOf("driver-not-found"),
     Blame::kClassOrNode,
     {"libcuda.so.1: cannot open shared object file", "Found no NVIDIA driver on your system",
      "CUDA driver is a stub library"},
     "the container did not get the node's driver",
     "put the driver's directory on LD_LIBRARY_PATH (on GKE /usr/local/nvidia/lib64), take stubs off it, and check "
     "the pod's runtime class"},
    {"cpu-only-build",
     KindOf("cpu-only-build"),
     Blame::kClass,
     {"Torch not compiled with CUDA enabled"},
     "the torch that it imported is a CPU-only build",
     "install the CUDA build of torch"},
    {"wrong-vendor",
     KindOf("wrong-vendor"),
     Blame::kClass,
     {"No HIP GPUs are available"},
     "its framework is built for AMD's GPUs",
     "install the CUDA build"},
    {"companion-mismatch",
     KindOf("companion-mismatch"),
     Blame::kClass,
     {"compiled with different CUDA versions", "compiled with different CUDA major versions"},
     "torchvision or torchaudio was built for another CUDA than torch",
     "install them and torch from the same index"},
    {"torch-symbol",
     KindOf("abi-mismatch"),
     Blame::kClass,
     {"undefined symbol", "operator torchvision::nms does not exist"},
     "an extension was built for another release of torch",
     "install the extension's build for this torch, or the torch that it was built for",
     {"3c10", "_ZN2at", "_ZNK2at", "5torch", "torchvision::nms"}},
    {"cuda-symbol",
     KindOf("library-mix"),
     Blame::kClass,
     {"undefined symbol"},
     "it loaded CUDA libraries of different releases together",
     "remove the other copy of that library, or its directory from LD_LIBRARY_PATH",
     {"cudnn", "nvJitLink", "cublas", "nccl", "libcudart"}},
    {"cudnn-version",
     KindOf("library-mix"),
     Blame::kClass,
     {"cuDNN version incompatibility", "Loaded runtime CuDNN library"},
     "it loaded an older cuDNN than it was built for",
     "remove the other cuDNN, or its directory from LD_LIBRARY_PATH"},
    {"missing-library",
     KindOf("missing-library"),
     Blame::kClass,
     {"cannot open shared object file", "is not found or cannot be loaded"},
     "one of NVIDIA's libraries is missing, or is where the process does not look",
     "install the library that the log names, or add its directory to LD_LIBRARY_PATH",
     kCudaLibraries},
    {"compiler-unfit",
     KindOf("compiler-unfit"),
     Blame::kClass,
     {"is not defined for option 'gpu-name'", "invalid value for --gpu-architecture"},
     "the compiler that it runs does not know this GPU",
     "install ptxas or NVRTC from a CUDA that knows this GPU"},
    {"no-c-compiler",
     KindOf("compiler-unfit"),
     Blame::kClass,
     {"Failed to find C compiler"},
     "Triton needs a C compiler, and the image has none",
     "install gcc in the image"},
    {"library-unfit",
     KindOf("library-unfit"),
     Blame::kClass,
     {"CUDNN_STATUS_ARCH_MISMATCH", "CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH",
      "is not supported by this TensorRT release", "Unsupported SM: 0x"},
     "its cuDNN or TensorRT does not support this GPU",
     "install a release of that library that supports this GPU"},
    {"no-device",
     nullptr,
     Blame::kNode,
     {"no CUDA-capable device is detected", "No CUDA GPUs are available", "CUDA_ERROR_NO_DEVICE",
      "Failed to initialize NVML: Unknown Error"},
     "the container saw no GPU",
     "check that CUDA_VISIBLE_DEVICES names a GPU that the pod has. If so, have the node checked"},
    {"not-initialized",
     nullptr,
     Blame::kNode,
     {"system not yet initialized", "CUDA_ERROR_SYSTEM_NOT_READY"},
     "the node's fabric manager is not running",
     "start nvidia-fabricmanager on the node, in the driver's version"},
    {"sick-gpu",
     nullptr,
     Blame::kNode,
     {"uncorrectable ECC error", "uncorrectable NVLink error", "CUDA unknown error", "GPU is lost"},
     "the GPU or its driver has a fault",
     "have the node's driver and GPUs checked, starting with nvidia-smi"},
};

bool HasOneOf(string_view line, std::span<const string_view> parts) {
  return std::ranges::any_of(parts, [&](string_view part) { return !part.empty() && absl::StrContains(line, part); });
}

// Frameworks report each optional library that they miss, and go on. Abseil's logs start such a line with "W0412" or
// "I0412", and TensorFlow's have ": W ".
bool IsMereRemark(string_view line) {
  const bool has_level = line.size() > 1 && IsOneOf(line.substr(0, 1), {"W", "I"}) && absl::ascii_isdigit(line[1]);
  return has_level || ContainsAny(line, {"Warning:", "WARNING", "[W", ": W ", ": I ", "INFO"});
}

}  // namespace

const KnownCrash* RecogniseCrash(string_view output) {
  std::vector<string_view> lines = absl::StrSplit(output, '\n');
  std::ranges::reverse(lines);
  for (const string_view line : lines) {
    if (IsMereRemark(line)) continue;
    for (const KnownCrash& crash : kKnownCrashes) {
      if (HasOneOf(line, crash.signs) && (crash.subjects.front().empty() || HasOneOf(line, crash.subjects)))
        return &crash;
    }
  }
  return nullptr;
}

const KnownCrash* FindCrash(string_view id) {
  const KnownCrash* crash = std::ranges::find_if(kKnownCrashes, [&](const KnownCrash& one) { return one.id == id; });
  return crash == std::end(kKnownCrashes) ? nullptr : crash;
}

}  // namespace cudagate::compat

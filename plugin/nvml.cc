#include "plugin/nvml.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <map>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "base/paths.h"
#include "base/status.h"
#include "compat/node.h"
#include "plugin/nvml_api.h"

namespace cudagate::plugin {
namespace {

constexpr char kLibraryName[] = "libnvidia-ml.so.1";

#if defined(__aarch64__)
constexpr char kArchitecture[] = "arm64";
constexpr char kMultiarchDirectory[] = "usr/lib/aarch64-linux-gnu";
#else
constexpr char kArchitecture[] = "amd64";
constexpr char kMultiarchDirectory[] = "usr/lib/x86_64-linux-gnu";
#endif

class Library {
 public:
  static absl::StatusOr<Library> Open(const std::string& driver_root) {
    // Debian's own link leads through /etc/alternatives, which does not resolve from inside a container.
    const Strings directories = {absl::StrCat(kMultiarchDirectory, "/nvidia/current"), kMultiarchDirectory, "usr/lib64",
                                 "lib64", "usr/lib"};
    Library library(dlopen(kLibraryName, RTLD_LAZY));
    std::string problem = absl::StrCat(kLibraryName, " is neither in this container nor below the driver root");
    for (auto directory = directories.begin(); !library.handle_ && directory != directories.end(); ++directory) {
      const std::string path = JoinPath(JoinPath(driver_root, *directory), kLibraryName);
      if (driver_root.empty() || access(path.c_str(), F_OK) != 0) continue;
      library = Library(dlopen(path.c_str(), RTLD_LAZY));
      if (!library.handle_) problem = dlerror();
    }
    if (library.handle_) return library;
    return absl::NotFoundError(absl::StrCat(problem,
                                            ". If this node has an NVIDIA GPU, install the driver, or set the chart "
                                            "value plugin.driverRoot to where it is"));
  }

  // A symbol that an old driver lacks is an error of that call alone.
  template <typename Function, typename... Arguments>
  absl::Status Call(const char* symbol, Arguments... arguments) const {
    auto* function = reinterpret_cast<Function*>(dlsym(handle_.get(), symbol));
    if (function == nullptr) return absl::UnimplementedError(absl::StrCat("NVML lacks ", symbol));
    const nvml::Return result = function(arguments...);
    if (result == nvml::kSuccess) return absl::OkStatus();
    auto* describe = reinterpret_cast<nvml::ErrorString*>(dlsym(handle_.get(), "nvmlErrorString"));
    return absl::UnavailableError(
        absl::StrCat(symbol, ": ", describe == nullptr ? "error" : describe(result), " (", result, ")"));
  }

  template <typename Function, typename... Arguments>
  absl::StatusOr<std::string> Text(const char* symbol, Arguments... arguments) const {
    std::array<char, nvml::kTextSize + 1> text{};
    RETURN_IF_ERROR(Call<Function>(symbol, arguments..., text.data(), nvml::kTextSize));
    return Printable(text.data());
  }

 private:
  explicit Library(void* handle) : handle_(handle, dlclose) {}
  std::unique_ptr<void, int (*)(void*)> handle_;
};

// What the GPU does not answer stays unknown.
GpuModel ModelOf(const Library& library, nvml::Device* device) {
  GpuModel model;
  model.set_product(library.Text<nvml::DeviceGetName>("nvmlDeviceGetName", device).value_or(""));
  int major = 0;
  int minor = 0;
  if (library.Call<nvml::DeviceGetCudaComputeCapability>("nvmlDeviceGetCudaComputeCapability", device, &major, &minor)
          .ok()) {
    model.set_compute_capability(compat::Version(major, minor).ToString());
  }
  int brand = 0;
  if (library.Call<nvml::DeviceGetBrand>("nvmlDeviceGetBrand", device, &brand).ok() &&
      static_cast<size_t>(brand) < compat::BrandNames().size()) {
    model.set_brand(compat::BrandNames()[brand]);
  }
  return model;
}

absl::Status AddGpus(const Library& library, Machine& machine) {
  unsigned count = 0;
  RETURN_IF_ERROR(library.Call<nvml::DeviceGetCount>("nvmlDeviceGetCount_v2", &count));
  absl::Status problem = absl::NotFoundError("the driver reports no GPU");
  std::map<std::string, GpuModel> models;  // Sorted, so that the profile does not depend on the order of slots.
  for (unsigned index = 0; index < count; ++index) {
    nvml::Device* device = nullptr;
    const absl::Status found =
        library.Call<nvml::DeviceGetHandleByIndex>("nvmlDeviceGetHandleByIndex_v2", index, &device);
    const absl::StatusOr<std::string> uuid =
        found.ok() ? library.Text<nvml::DeviceGetUuid>("nvmlDeviceGetUUID", device) : found;
    if (!uuid.ok()) {
      problem = uuid.status();
      continue;
    }
    machine.gpu_uuids.push_back(*uuid);
    const GpuModel model = ModelOf(library, device);
    GpuModel& counted = models.try_emplace(model.SerializeAsString(), model).first->second;
    counted.set_count(counted.count() + 1);
  }
  for (const auto& [key, model] : models) *machine.profile.add_gpus() = model;
  return models.empty() ? problem : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Machine> ProbeMachine(const std::string& driver_root) {
  ASSIGN_OR_RETURN(const Library library, Library::Open(driver_root));
  RETURN_IF_ERROR(library.Call<nvml::Init>("nvmlInit_v2"));
  const absl::Cleanup shut_down = [&] { library.Call<nvml::Shutdown>("nvmlShutdown").IgnoreError(); };
  Machine machine;
  machine.profile.set_format_version(compat::kNodeFormatVersion);
  machine.profile.set_architecture(kArchitecture);
  ASSIGN_OR_RETURN(*machine.profile.mutable_driver_version(),
                   library.Text<nvml::SystemGetDriverVersion>("nvmlSystemGetDriverVersion"));
  // Not the _v2 call, which fails without a libcuda beside it.
  if (int cuda = 0;
      library.Call<nvml::SystemGetCudaDriverVersion>("nvmlSystemGetCudaDriverVersion", &cuda).ok() && cuda > 0) {
    machine.profile.set_cuda_version(compat::Version(cuda / 1000, cuda % 1000 / 10).ToString());
  }
  RETURN_IF_ERROR(AddGpus(library, machine));
  return machine;
}

}  // namespace cudagate::plugin

// A stand-in for libnvidia-ml.so.1. At each nvmlInit it reads the file `simulated-gpus` in its own directory:
//
//   driver 535.104.05 12.2
//   gpu 8.0 14 NVIDIA A100-SXM4-40GB      capability, NVML's number for the brand, name
//   lost                                  a GPU that has fallen off the bus
//
// Without the file, the driver is not loaded.
#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace {

enum Result { kSuccess = 0, kUninitialized = 1, kInvalidArgument = 2, kTooSmall = 7, kNotLoaded = 9, kGpuIsLost = 15 };

struct Gpu {
  std::string uuid;
  int major = 0;
  int minor = 0;
  int brand = 0;
  std::string name;
};

struct Driver {
  bool initialized = false;
  std::string version;
  int cuda_major = 0;
  int cuda_minor = 0;
  std::vector<Gpu> gpus;
};

Driver driver;

Result CopyOut(const std::string& text, char* buffer, unsigned size) {
  if (!driver.initialized) return kUninitialized;
  if (text.size() >= size) return kTooSmall;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return kSuccess;
}

Result Answer(int value, int* out) {
  *out = value;
  return driver.initialized ? kSuccess : kUninitialized;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVML's names.
extern "C" {

Result nvmlInit_v2() {
  Dl_info self{};
  dladdr(&driver, &self);
  std::ifstream file(std::filesystem::path(self.dli_fname).replace_filename("simulated-gpus"));
  driver = {.initialized = file.is_open()};
  char dot = '.';
  for (std::string word; file >> word;) {
    if (word == "driver") {
      file >> driver.version >> driver.cuda_major >> dot >> driver.cuda_minor;
      continue;
    }
    Gpu& gpu = driver.gpus.emplace_back();
    if (word == "lost") continue;
    gpu.uuid = "GPU-00000000-0000-0000-0000-00000000000" + std::to_string(driver.gpus.size() - 1);
    std::getline(file >> gpu.major >> dot >> gpu.minor >> gpu.brand >> std::ws, gpu.name);
  }
  return driver.initialized ? kSuccess : kNotLoaded;
}

Result nvmlShutdown() {
  driver = {};
  return kSuccess;
}

const char* nvmlErrorString(Result result) {
  if (result == kNotLoaded) return "Driver Not Loaded";
  return result == kGpuIsLost ? "GPU is lost" : "Unknown Error";
}

Result nvmlSystemGetDriverVersion(char* buffer, unsigned size) { return CopyOut(driver.version, buffer, size); }

Result nvmlSystemGetCudaDriverVersion(int* version) {
  return Answer((driver.cuda_major * 1000) + (driver.cuda_minor * 10), version);
}

Result nvmlDeviceGetCount_v2(unsigned* count) {
  *count = driver.gpus.size();
  return driver.initialized ? kSuccess : kUninitialized;
}

Result nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu** gpu) {
  if (index >= driver.gpus.size()) return kInvalidArgument;
  *gpu = &driver.gpus[index];
  return (*gpu)->uuid.empty() ? kGpuIsLost : kSuccess;
}

Result nvmlDeviceGetUUID(Gpu* gpu, char* buffer, unsigned size) { return CopyOut(gpu->uuid, buffer, size); }

Result nvmlDeviceGetName(Gpu* gpu, char* buffer, unsigned size) { return CopyOut(gpu->name, buffer, size); }

Result nvmlDeviceGetBrand(Gpu* gpu, int* brand) { return Answer(gpu->brand, brand); }

Result nvmlDeviceGetCudaComputeCapability(Gpu* gpu, int* major, int* minor) {
  *minor = gpu->minor;
  return Answer(gpu->major, major);
}
}
// NOLINTEND(readability-identifier-naming)

// The part of NVML's C interface that the plugin calls, declared here so that building needs no CUDA.
#pragma once

namespace cudagate::plugin::nvml {

using Return = int;
inline constexpr Return kSuccess = 0;

struct Device;

// At least NVML's largest for a version, a name or a UUID.
inline constexpr unsigned kTextSize = 96;

// Each is named after its symbol, less "nvml" and the version suffix.
using Init = Return();
using Shutdown = Return();
using ErrorString = const char*(Return);
using SystemGetDriverVersion = Return(char*, unsigned);
using SystemGetCudaDriverVersion = Return(int*);
using DeviceGetCount = Return(unsigned*);
using DeviceGetHandleByIndex = Return(unsigned, Device**);
using DeviceGetUuid = Return(Device*, char*, unsigned);
using DeviceGetName = Return(Device*, char*, unsigned);
using DeviceGetCudaComputeCapability = Return(Device*, int*, int*);
using DeviceGetBrand = Return(Device*, int*);

}  // namespace cudagate::plugin::nvml

// The rules: what goes wrong with a workload on one host whose facts are all known.
#pragma once

#include <vector>

#include "compat/analysis/workload.h"

namespace cudagate::compat {

// Finer than finding codes, since one code has several wordings. Causes come before their consequences.
enum class Reason {
  kWrongPlatform,
  kCudaRequest,
  kDriverRequest,
  kCapabilityRequest,
  kCpuOnly,
  kWrongVendor,
  kNoCode,
  kPreAmpereMath,
  kCompatGpu,
  kCompatDroppedGpu,
  kCompatOlder,
  kCompatBranch,
  kCudaTooNew,
  kZstd,
  kPtxTooNew,
  kRequirement,
  kDefect,
  kPtxJit,
};

inline constexpr const char* kFindingCodes[] = {
    "no-kernel-image",   "driver-too-old",  "ptx-too-new",        "compat-unsupported-gpu", "compat-driver-mismatch",
    "requirement-unmet", "cpu-only-build",  "wrong-vendor",       "wrong-platform",         "annotation-unmet",
    "library-mix",       "missing-library", "companion-mismatch", "duplicate-install",      "ptx-jit"};

// Points into the workload. It holds no text, since most faults are found only to be counted.
struct Fault {
  Reason reason;
  const Component* component = nullptr;
  const Build* build = nullptr;
  const CodeFile* file = nullptr;
  const Binary* libcuda = nullptr;
  const Requirement* requirement = nullptr;
  const Defect* defect = nullptr;

  // Such as "no-kernel-image".
  std::string_view Code() const;
  bool operator==(const Fault&) const = default;
};

struct Sighting {
  Fault fault;
  bool fatal = false;  // The container certainly fails on this host, and this is a cause.
  string_view doubt;   // The clause that says why it is not fatal, if it otherwise would be.
};

// Lowers, drops and raises them as the cluster has chosen.
void ApplySeverities(const Severities& severities, std::vector<Sighting>& sightings);

std::vector<Sighting> FaultsOn(const Workload& workload, const Requests& requests, const Host& host);

// Whether one of them is fatal, found faster.
bool FailsOn(const Workload& workload, const Requests& requests, const Host& host);

// The faults of a component's own code, given the driver that it gets.
std::vector<Sighting> CodeFaults(const Workload& workload, const Component& component, const Host& host,
                                 const DriverState& driver);

}  // namespace cudagate::compat

// What each driver offers, and which forward-compatibility libraries fit it.
#pragma once

#include <optional>
#include <vector>

#include "compat/facts/version.h"

namespace cudagate::compat {

struct Release {
  Version cuda;
  Version driver;  // The first Linux driver with this CUDA.
  Version ptx_isa;
};

// Oldest first.
const std::vector<Release>& Releases();

// The driver's own CUDA; none for a branch that is not in the table and may be newer than it.
std::optional<Version> CudaOfDriver(const Version& driver);

// The newest PTX that a driver of this CUDA compiles.
Version PtxIsaOf(const Version& cuda);

// The first CUDA that writes PTX of this ISA.
Version CudaOfPtxIsa(const Version& isa);

// The lowest driver that runs cubins of a build for `cuda`, by backward or minor-version compatibility.
// None if the table does not reach that far.
std::optional<Version> LowestDriverFor(const Version& cuda);

// The first driver branch that reads zstd fatbin entries.
inline constexpr int kFirstZstdBranch = 550;

enum class Support { kYes, kNo, kUnlisted };

// Whether the compat package of `cuda` works on an older kernel driver, for libraries without a note of their own.
Support CompatSupport(const Version& cuda, int kernel_branch);

// Whether this compat library has been seen to pass its own version check on a branch that its note omits.
bool PassesDespiteNote(const Version& library, int kernel_branch);

// The newest compat package known to fit.
std::optional<Version> NewestCompatFor(int kernel_branch);

bool IsCompatTarget(int kernel_branch);

}  // namespace cudagate::compat

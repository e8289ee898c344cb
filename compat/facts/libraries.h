// NVIDIA's libraries and compilers: their sonames, and the GPUs that each release knows.
#pragma once

#include <optional>
#include <string>

#include "compat/facts/version.h"

namespace cudagate::compat {

// "libcufft.so.11" for "cufft" in CUDA 12. None where it is not known, as for a CUDA that is newer than the table.
std::optional<std::string> SonameIn(string_view library, const Version& cuda);

// How a release stands to a GPU.
enum class Fit { kFits, kPredates, kDropped };

// For the ptxas or NVRTC of a CUDA release. A GPU that is newer than the table fits.
Fit FitOfCompiler(const Version& cuda, const Version& capability);
// The highest capability of a discrete GPU that it knows.
Version NewestKnownTo(const Version& cuda);
// Whether this torch knows the limit of this NVRTC, and has it write PTX for a newer GPU.
bool TorchAsksOnlyWhatItKnows(const Version& torch, const Version& nvrtc);

// For a cuDNN whose files show no code.
Fit FitOfCudnn(const Version& release, const Version& capability);
inline constexpr Version kLastCudnnBeforeTuring(9, 10);

Fit FitOfTensorRt(const Version& release, const Version& capability);
// The release nearest to `release` that fits all of `capabilities`.
std::optional<Version> NearestTensorRtFor(const Version& release, const std::vector<Version>& capabilities);

}  // namespace cudagate::compat

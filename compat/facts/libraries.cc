#include "compat/facts/libraries.h"

#include <array>

#include "compat/facts/gpus.h"

namespace cudagate::compat {
namespace {

struct SonameRow {
  string_view library;
  std::array<string_view, 4> endings;  // For CUDA 10.1 and 10.2, 11.2 and later, 12, and 13.
};

constexpr SonameRow kSonames[] = {
    {"cudart", {"", "11.0", "12", "13"}},   {"cublas", {"10", "11", "12", "13"}},
    {"cublasLt", {"", "11", "12", "13"}},   {"cufft", {"10", "10", "11", "12"}},
    {"cusolver", {"10", "11", "11", "12"}}, {"cusparse", {"10", "11", "12", "12"}},
    {"nvrtc", {"", "11.2", "12", "13"}},
};

struct TensorRtRow {
  Version first;
  Version last;
  Version lowest;
  Version highest;
};

// From NVIDIA's release notes. Where they leave a limit open, the wider one stands here.
constexpr TensorRtRow kTensorRts[] = {
    {{8, 0}, {8, 4}, {3, 5}, {8, 7}},   {{8, 5}, {8, 5}, {3, 5}, {9, 0}},   {{8, 6}, {8, 6}, {6, 0}, {9, 0}},
    {{10, 0}, {10, 4}, {7, 0}, {9, 0}}, {{10, 5}, {10, 7}, {7, 5}, {9, 0}}, {{10, 8}, {11, 5}, {7, 5}, {99, 0}},
};

}  // namespace

std::optional<std::string> SonameIn(string_view library, const Version& cuda) {
  const SonameRow* row = std::ranges::find(kSonames, library, &SonameRow::library);
  if (row == std::end(kSonames) || cuda.major() < 9 || cuda.major() > 13) return std::nullopt;
  const bool is_exact = cuda.size() > 1;
  std::string ending;
  if (cuda.major() >= 10) ending = std::string(row->endings[cuda.major() - 10]);
  // Until CUDA 10.0 each soname had the whole version, and some kept that for longer.
  if (cuda.major() < 11 && (cuda <= Version(10, 0) || IsOneOf(library, {"cudart", "nvrtc"})))
    ending = is_exact && library != "cublasLt" ? cuda.Truncated(2).ToString() : "";
  if (is_exact && cuda.major() == 11 && cuda.minor() < 2 && IsOneOf(library, {"cusolver", "nvrtc"})) ending = "";
  return ending.empty() ? std::nullopt : std::optional(absl::StrCat("lib", library, ".so.", ending));
}

Fit FitOfCompiler(const Version& cuda, const Version& capability) {
  const Architecture* architecture = FindArchitecture(capability);
  if (architecture == nullptr) return Fit::kFits;
  if (cuda < architecture->first_cuda) return Fit::kPredates;
  constexpr std::pair<int, Version> kLowestByMajor[] = {{11, {3, 5}}, {12, {5, 0}}, {13, {7, 5}}};
  const auto drops_it = [&](const auto& lowest) { return cuda.major() >= lowest.first && capability < lowest.second; };
  return std::ranges::any_of(kLowestByMajor, drops_it) ? Fit::kDropped : Fit::kFits;
}

Version NewestKnownTo(const Version& cuda) {
  Version newest;
  for (const Architecture& architecture : Architectures()) {
    if (!architecture.integrated && architecture.first_cuda <= cuda) newest = std::max(newest, architecture.capability);
  }
  return newest;
}

// From codegenOutputQuery in torch's source.
bool TorchAsksOnlyWhatItKnows(const Version& torch, const Version& nvrtc) {
  if (nvrtc < Version(11, 0)) return true;
  if (nvrtc < Version(11, 1)) return torch >= Version(1, 8);
  return nvrtc < Version(11, 8) && torch >= V("1.13.1");
}

Fit FitOfCudnn(const Version& release, const Version& capability) {
  return release.Truncated(2) > kLastCudnnBeforeTuring && capability < Version(7, 5) ? Fit::kDropped : Fit::kFits;
}

Fit FitOfTensorRt(const Version& release, const Version& capability) {
  for (const TensorRtRow& row : kTensorRts) {
    if (release < row.first || release.Truncated(2) > row.last) continue;
    if (capability < row.lowest) return Fit::kDropped;
    if (capability > row.highest) return Fit::kPredates;
  }
  return Fit::kFits;
}

std::optional<Version> NearestTensorRtFor(const Version& release, const std::vector<Version>& capabilities) {
  std::optional<Version> older;
  for (const TensorRtRow& row : kTensorRts) {
    const auto fits = [&](const Version& capability) { return FitOfTensorRt(row.first, capability) == Fit::kFits; };
    if (!std::ranges::all_of(capabilities, fits)) continue;
    if (row.first > release) return row.first;
    older = row.last;
  }
  return older;
}

}  // namespace cudagate::compat

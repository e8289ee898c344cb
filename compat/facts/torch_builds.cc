#include "compat/facts/torch_builds.h"

#include "compat/facts/drivers.h"

namespace cudagate::compat {
namespace {

struct WheelRow {
  Version first;
  Version last;
  const char* variant;
  const char* amd64;  // "+" marks PTX as well.
  const char* arm64 = "";
};

// From the build scripts on the release branches of pytorch/builder and pytorch/pytorch. Add rows for each release.
constexpr WheelRow kWheelRows[] = {
    {{1, 4}, {1, 5}, "cu92", "37+ 50 60 61 70"},
    {{1, 4}, {1, 5}, "cu101", "37+ 50 60 61 70 75"},
    {{1, 6}, {1, 7}, "cu92", "37 50 60 70"},
    {{1, 6}, {1, 7}, "cu101", "37 50 60 70 75"},
    {{1, 6}, {1, 7}, "cu102", "37 50 60 70 75"},
    {{1, 7}, {1, 7}, "cu110", "37 50 60 70 75 80"},
    {{1, 8}, {1, 8}, "cu101", "37 50 60 70"},
    {{1, 8}, {1, 12}, "cu102", "37 50 60 70"},
    {{1, 8}, {1, 10}, "cu111", "37 50 60 70 75 80 86"},
    {{1, 10}, {1, 12}, "cu113", "37 50 60 70 75 80 86"},
    {{1, 11}, {1, 11}, "cu115", "37 50 60 70 75 80 86"},
    {{1, 12}, {1, 13}, "cu116", "37 50 60 70 75 80 86"},
    {{1, 13}, {2, 0}, "cu117", "37 50 60 70 75 80 86"},
    {{2, 0}, {2, 7}, "cu118", "37 50 60 70 75 80 86 90"},
    {{2, 1}, {2, 5}, "cu121", "50 60 70 75 80 86 90"},
    {{2, 4}, {2, 5}, "cu124", "50 60 70 75 80 86 90", "90"},
    {{2, 6}, {2, 6}, "cu124", "50 60 70 75 80 86 90"},
    {{2, 6}, {2, 6}, "cu126", "50 60 70 75 80 86 90", "90"},
    {{2, 7}, {2, 9}, "cu126", "50 60 70 75 80 86 90"},
    {{2, 10}, {2, 14}, "cu126", "50 60 70 75 80 86 90", "80 90"},
    {{2, 7}, {2, 7}, "cu128", "75 80 86 90 100 120+"},
    {{2, 8}, {2, 9}, "cu128", "70 75 80 86 90 100 120"},
    {{2, 10}, {2, 10}, "cu128", "70 75 80 86 90 100 120", "80 90 100 120"},
    {{2, 11}, {2, 11}, "cu128", "75 80 86 90 100 120", "80 90 100 120"},
    {{2, 8}, {2, 9}, "cu129", "70 75 80 86 90 100 120+"},
    {{2, 10}, {2, 10}, "cu129", "70 75 80 86 90 100 120+", "80 90 100 120+"},
    {{2, 11}, {2, 11}, "cu129", "75 80 86 90 100 120+", "80 90 100 120+"},
    {{2, 12}, {2, 13}, "cu129", "75 80 86 90 100 120", "80 90 100 120"},
    {{2, 9}, {2, 9}, "cu130", "75 80 86 90 100 120+"},
    {{2, 10}, {2, 10}, "cu130", "75 80 86 90 100 120+", "80 90 100 110 120+"},
    {{2, 11}, {2, 14}, "cu130", "75 80 86 90 100 120", "80 90 100 110 120"},
    {{2, 12}, {2, 14}, "cu132", "75 80 86 90 100 120", "80 90 100 110 120"},
};

constexpr string_view kLastPatches[] = {"1.7.1", "1.8.1",  "1.9.1",  "1.10.1", "1.11.0", "1.12.1", "1.13.1", "2.0.1",
                                        "2.1.2", "2.2.2",  "2.3.1",  "2.4.1",  "2.5.1",  "2.6.0",  "2.7.1",  "2.8.0",
                                        "2.9.1", "2.10.0", "2.11.0", "2.12.0", "2.13.0", "2.14.0"};

Targets WheelTargets(string_view list, const Version& cuda) {
  Targets targets;
  for (string_view word : absl::StrSplit(list, ' ', absl::SkipEmpty())) {
    const bool with_ptx = absl::ConsumeSuffix(&word, "+");
    const int sm = V(word).major();
    const bool zstd = cuda.major() >= 13;
    targets.push_back({.sm = sm, .zstd = zstd});
    if (with_ptx) targets.push_back({.ptx = true, .sm = sm, .ptx_isa = PtxIsaOf(cuda), .zstd = zstd});
  }
  return targets;
}

}  // namespace

std::optional<TorchName> TorchName::Parse(string_view text) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const std::pair<string_view, string_view> parts =
      absl::StrSplit(absl::StripPrefix(lower, "torch=="), absl::MaxSplits('+', 1));
  const std::optional<Version> version = Version::Parse(parts.first);
  const string_view variant = parts.second;
  const bool known_variant = IsOneOf(variant, {"", "cpu", "xpu"}) || CudaOfVariant(variant) ||
                             (absl::StartsWith(variant, "rocm") && Version::Parse(variant.substr(4)));
  if (!version || version->size() < 2 || !known_variant) return std::nullopt;
  return TorchName{*version, std::string(variant)};
}

std::string TorchName::ToString() const {
  return absl::StrCat(version.ToString(), variant.empty() ? "" : "+", variant);
}

std::optional<Version> CudaOfVariant(string_view variant) {
  if (!absl::ConsumePrefix(&variant, "cu")) return std::nullopt;
  const std::optional<Version> number = Version::Parse(variant);
  if (!number || number->size() != 1 || number->major() < 75 || number->major() > 999) return std::nullopt;
  return Version(number->major() / 10, number->major() % 10);
}

std::vector<TorchWheel> WheelsNamed(const TorchName& name, string_view architecture) {
  std::vector<TorchWheel> wheels;
  const Version release = name.version.Truncated(2);
  for (const WheelRow& row : kWheelRows) {
    if (release < row.first || release > row.last || !IsOneOf(name.variant, {"", row.variant})) continue;
    const Version cuda = CudaOfVariant(row.variant).value_or(Version());
    string_view list;
    if (architecture == "amd64") list = row.amd64;
    if (architecture == "arm64") list = row.arm64;
    wheels.push_back({{name.version, row.variant}, cuda, WheelTargets(list, cuda)});
  }
  if (wheels.empty()) wheels.push_back({name, CudaOfVariant(name.variant).value_or(Version())});
  return wheels;
}

std::vector<TorchWheel> PublishedWheels(string_view architecture) {
  std::vector<TorchWheel> wheels;
  for (const string_view version : kLastPatches) {
    for (TorchWheel& wheel : WheelsNamed({V(version)}, architecture)) {
      if (!wheel.targets.empty()) wheels.push_back(std::move(wheel));
    }
  }
  return wheels;
}

}  // namespace cudagate::compat

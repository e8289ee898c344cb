#include "compat/facts/torch_builds.h"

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
    {{2, 7}, {2, 8}, "cu126", "50 60 70 75 80 86 90"},
    {{2, 9}, {2, 14}, "cu126", "50 60 70 75 80 86 90", "80 90"},
    {{2, 7}, {2, 7}, "cu128", "75 80 86 90 100 120+"},
    {{2, 8}, {2, 8}, "cu128", "70 75 80 86 90 100 120"},
    {{2, 9}, {2, 10}, "cu128", "70 75 80 86 90 100 120", "80 90 100 120"},
    {{2, 11}, {2, 11}, "cu128", "75 80 86 90 100 120", "80 90 100 120"},
    {{2, 8}, {2, 9}, "cu129", "70 75 80 86 90 100 120+"},
    {{2, 10}, {2, 10}, "cu129", "70 75 80 86 90 100 120+", "80 90 100 120+"},
    {{2, 11}, {2, 11}, "cu129", "75 80 86 90 100 120+", "80 90 100 120+"},
    {{2, 12}, {2, 13}, "cu129", "75 80 86 90 100 120", "80 90 100 120"},
    {{2, 9}, {2, 10}, "cu130", "75 80 86 90 100 120+", "80 90 100 110 120+"},
    {{2, 11}, {2, 14}, "cu130", "75 80 86 90 100 120", "80 90 100 110 120"},
    {{2, 12}, {2, 16}, "cu132", "75 80 86 90 100 120", "80 90 100 110 120"},
    {{2, 15}, {2, 15}, "cu134", "75 80 86 90 100 120"},
};

struct ReleaseRow {
  string_view last_patch;
  PythonRange pythons;
};

// From the wheels on PyPI. They are the releases that fixes suggest.
constexpr ReleaseRow kReleaseRows[] = {
    {"1.7.1", {6, 9}},    {"1.8.1", {6, 9}},    {"1.9.1", {6, 9}},    {"1.10.1", {6, 9}},   {"1.11.0", {7, 10}},
    {"1.12.1", {7, 10}},  {"1.13.1", {7, 11}},  {"2.0.1", {8, 11}},   {"2.1.2", {8, 11}},   {"2.2.2", {8, 12}},
    {"2.3.1", {8, 12}},   {"2.4.1", {8, 12}},   {"2.5.1", {9, 13}},   {"2.6.0", {9, 13}},   {"2.7.1", {9, 13}},
    {"2.8.0", {9, 13}},   {"2.9.1", {10, 14}},  {"2.10.0", {10, 14}}, {"2.11.0", {10, 14}}, {"2.12.1", {10, 14}},
    {"2.13.0", {10, 14}}, {"2.14.1", {10, 14}}, {"2.15.0", {11, 15}}, {"2.16.0", {11, 15}},
};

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
    wheels.push_back({{name.version, row.variant}, cuda, TargetsOfList(list, cuda)});
  }
  if (wheels.empty()) wheels.push_back({name, CudaOfVariant(name.variant).value_or(Version())});
  return wheels;
}

bool IsKnownWheel(const TorchName& name, string_view architecture) {
  if (!name.variant.empty() && !CudaOfVariant(name.variant)) return true;
  return std::ranges::none_of(WheelsNamed(name, architecture),
                              [](const TorchWheel& wheel) { return wheel.targets.empty(); });
}

std::vector<TorchWheel> PublishedWheels(string_view architecture) {
  std::vector<TorchWheel> wheels;
  for (const ReleaseRow& release : kReleaseRows) {
    for (TorchWheel& wheel : WheelsNamed({V(release.last_patch)}, architecture)) {
      wheel.pythons = release.pythons;
      if (!wheel.targets.empty()) wheels.push_back(std::move(wheel));
    }
  }
  return wheels;
}

}  // namespace cudagate::compat

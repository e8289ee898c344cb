// The kinds of finding. A new one takes a row here, a section in docs/findings.md and an entry in the chart's schema.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace cudagate::compat {

// What a finding does to the verdict.
enum class Severity { kOff, kWarns, kFails };

struct FindingKind {
  const char* code;
  Severity severity;  // The most that it can have, unless the cluster chooses another.
  const char* error;  // What the container prints, and users search for. Empty if it prints nothing.
};

// Findings are listed in this order, which has causes before their consequences.
inline constexpr FindingKind kFindingKinds[] = {
    {"wrong-platform", Severity::kFails, "no match for platform in manifest"},
    {"annotation-unmet", Severity::kFails, ""},
    {"cpu-only-build", Severity::kFails, ""},
    {"wrong-vendor", Severity::kFails, ""},
    {"no-kernel-image", Severity::kFails, "no kernel image is available for execution on the device"},
    {"compat-unsupported-gpu", Severity::kFails, "Error 804: forward compatibility was attempted on non supported HW"},
    {"compat-driver-mismatch", Severity::kFails,
     "Error 803: system has unsupported display driver / cuda driver combination"},
    {"driver-too-old", Severity::kFails, "CUDA driver version is insufficient for CUDA runtime version"},
    {"ptx-too-new", Severity::kFails, "the provided PTX was compiled with an unsupported toolchain"},
    {"requirement-unmet", Severity::kFails, "nvidia-container-cli: requirement error: unsatisfied condition"},
    {"library-mix", Severity::kFails, "undefined symbol"},
    {"missing-library", Severity::kWarns, "cannot open shared object file"},
    {"companion-mismatch", Severity::kWarns, "compiled with different CUDA versions"},
    {"duplicate-install", Severity::kWarns, ""},
    {"ptx-jit", Severity::kWarns, ""},
};

// Null for a code that is not in the table.
constexpr const FindingKind* FindKind(std::string_view code) {
  const FindingKind* kind = std::ranges::find(kFindingKinds, code, &FindingKind::code);
  return kind == std::end(kFindingKinds) ? nullptr : kind;
}

// A code that is not in the table does not compile.
consteval const FindingKind* KindOf(std::string_view code) {
  if (FindKind(code) == nullptr) std::abort();
  return FindKind(code);
}

}  // namespace cudagate::compat

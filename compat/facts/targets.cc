#include "compat/facts/targets.h"

#include "compat/facts/drivers.h"
#include "compat/facts/gpus.h"

namespace cudagate::compat {
namespace {

// CUDA 13 renamed Thor from 10.1 to 11.0.
Version ModernCapability(const Version& capability) {
  return capability == Version(10, 1) ? Version(11, 0) : capability;
}

}  // namespace

std::optional<Target> Target::Parse(string_view name) {
  Target target;
  target.ptx = absl::ConsumePrefix(&name, "compute_");
  if (!target.ptx && !absl::ConsumePrefix(&name, "sm_")) return std::nullopt;
  if (absl::EndsWith(name, "a") || absl::EndsWith(name, "f")) {
    target.suffix = name.back();
    name.remove_suffix(1);
  }
  if (!absl::SimpleAtoi(name, &target.sm)) return std::nullopt;
  return target;
}

std::optional<Target> Target::FromProto(const GpuTarget& stored) {
  std::optional<Target> target = Parse(stored.name());
  if (!target) return std::nullopt;
  target->ptx_isa = Version::Parse(stored.ptx_isa()).value_or(Version());
  target->zstd = stored.zstd();
  return target;
}

GpuTarget Target::ToProto() const {
  GpuTarget stored;
  stored.set_name(Name());
  stored.set_ptx_isa(ptx_isa.ToString());
  stored.set_zstd(zstd);
  return stored;
}

std::string Target::Name() const {
  return absl::StrCat(ptx ? "compute_" : "sm_", sm, std::string(suffix == '\0' ? 0 : 1, suffix));
}

Targets TargetsOf(const google::protobuf::RepeatedPtrField<GpuTarget>& stored) {
  Targets targets;
  for (const GpuTarget& one : stored) {
    if (const std::optional<Target> target = Target::FromProto(one)) targets.push_back(*target);
  }
  return targets;
}

Targets TargetsOfList(string_view list, const Version& cuda) {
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

Targets OfferedTargets(const GpuCode& code) { return TargetsOf(code.common().empty() ? code.other() : code.common()); }

// From the PTX ISA manual's `.target`, with the exceptions for integrated GPUs that torch encodes.
bool Serves(const Target& target, const Version& capability, const Version& cuda) {
  const Version built = ModernCapability(CapabilityOfSm(target.sm));
  const Version gpu = ModernCapability(capability);
  if (built == gpu) return true;
  if (target.suffix == 'a' || built > gpu) return false;
  if (target.ptx && target.suffix != 'f') return true;
  if (built.major() != gpu.major() || IsIntegrated(built)) return false;
  return !IsIntegrated(gpu) || (gpu == Version(8, 7) && cuda.major() >= 13);
}

Version OldestCudaFor(const Targets& targets) {
  Version oldest;
  for (const Target& target : targets) {
    if (const Architecture* architecture = FindArchitecture(ModernCapability(CapabilityOfSm(target.sm)))) {
      oldest = std::max(oldest, architecture->first_cuda);
    }
    if (target.sm == 110) oldest = std::max(oldest, Version(13, 0));  // Called sm_101 before.
    if (target.ptx) oldest = std::max(oldest, CudaOfPtxIsa(target.ptx_isa));
  }
  return oldest;
}

std::string DescribeTargets(const Targets& targets, const std::optional<Version>& gap) {
  Targets sorted = targets;
  std::ranges::sort(sorted);
  Strings cubins;
  Strings ptx;
  bool below_gap = false;
  bool above_gap = false;
  for (const Target& target : sorted) {
    AppendNew(target.ptx ? ptx : cubins, target.Name());
    if (gap && !target.ptx) (target.sm < SmOf(*gap) ? below_gap : above_gap) = true;
  }
  Strings parts;
  if (gap && cubins.size() > 3 && !(below_gap && above_gap)) {
    parts.push_back(absl::StrCat(cubins.front(), "-", cubins.back()));
  } else if (!cubins.empty()) {
    parts.push_back(absl::StrJoin(cubins, " "));
  }
  if (!ptx.empty()) parts.push_back(absl::StrCat("PTX ", absl::StrJoin(ptx, " ")));
  return absl::StrJoin(parts, " and ");
}

}  // namespace cudagate::compat

// The targets of fatbin entries, and which GPUs each serves.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/facts/version.h"
#include "proto/image_profile.pb.h"

namespace cudagate::compat {

struct Target {
  bool ptx = false;
  int sm = 0;
  char suffix = '\0';  // 'a' is architecture-specific and 'f' family-specific.
  Version ptx_isa;
  bool zstd = false;

  static std::optional<Target> Parse(string_view name);
  static std::optional<Target> FromProto(const GpuTarget& stored);
  GpuTarget ToProto() const;
  // "sm_90a" or "compute_80".
  std::string Name() const;

  auto operator<=>(const Target&) const = default;
};

using Targets = std::vector<Target>;

Targets TargetsOf(const google::protobuf::RepeatedPtrField<GpuTarget>& stored);

// For tables of published builds: "80 90+" is cubins for both, and PTX for the second.
Targets TargetsOfList(string_view list, const Version& cuda);

// What a file offers: the list that most of its fatbins share, or else everything in it.
Targets OfferedTargets(const GpuCode& code);

// Whether the architecture fits; the driver is not considered. `cuda` is the build's.
bool Serves(const Target& target, const Version& capability, const Version& cuda);

// A lower bound on the CUDA that built these.
Version OldestCudaFor(const Targets& targets);

// "sm_37-sm_86 and PTX compute_86". A range is used only if it does not seem to include `gap`.
std::string DescribeTargets(const Targets& targets, const std::optional<Version>& gap);

}  // namespace cudagate::compat

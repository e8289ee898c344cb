#include "compat/verdict/tool_rules.h"

#include "compat/facts/drivers.h"
#include "compat/facts/libraries.h"

namespace cudagate::compat {
namespace {

Fit FitOfCudnnCode(const Tool& cudnn, const Version& capability) {
  if (cudnn.targets.empty()) return FitOfCudnn(cudnn.release, capability);
  if (std::ranges::any_of(cudnn.targets, [&](const Target& target) { return Serves(target, capability, {}); }))
    return Fit::kFits;
  return std::ranges::min(cudnn.targets, {}, &Target::sm).sm > SmOf(capability) ? Fit::kDropped : Fit::kPredates;
}

Fit FitOf(const Tool& tool, const Version& capability) {
  // Jetson has builds of its own, with other limits.
  if (!tool.IsCompiler() && IsIntegrated(capability)) return Fit::kFits;
  if (tool.kind == Tool::Kind::kCudnn) return FitOfCudnnCode(tool, capability);
  if (tool.kind == Tool::Kind::kTensorRt) return FitOfTensorRt(tool.release, capability);
  const Fit fit = FitOfCompiler(tool.release, capability);
  if (fit != Fit::kPredates) return fit;
  const Version newest = NewestKnownTo(tool.release);
  const bool older_cubin_runs = newest.major() == capability.major() && newest <= capability;
  const bool makes_do =
      tool.kind == Tool::Kind::kPtxNvrtc || (tool.kind == Tool::Kind::kCappedNvrtc && older_cubin_runs);
  return makes_do ? Fit::kFits : fit;
}

}  // namespace

Faults ToolFaults(const Component& component, const Host& host, const DriverState& driver) {
  Faults faults;
  for (const Tool& tool : component.tools) {
    if (host.capability < tool.from_capability || (tool.below_capability && host.capability >= *tool.below_capability))
      continue;
    const auto add = [&](Reason reason) {
      faults.push_back(Found({.reason = reason, .component = &component, .tool = &tool}, tool.unused));
    };
    if (const Fit fit = FitOf(tool, host.capability); fit != Fit::kFits) {
      add(fit == Fit::kDropped ? Reason::kToolDroppedGpu : Reason::kToolPredatesGpu);
    } else if (tool.kind == Tool::Kind::kPtxNvrtc && PtxIsaOf(tool.release) > PtxIsaOf(driver.cuda)) {
      add(Reason::kToolPtxTooNew);
    }
  }
  return faults;
}

}  // namespace cudagate::compat

// cudagate check, on one node
#include <iostream>

#include "base/proto_json.h"
#include "base/status.h"
#include "cli/commands/commands.h"
#include "cli/commands/flag_values.h"
#include "cli/images/load.h"
#include "cli/report/output.h"
#include "compat/verdict/explain.h"
#include "machine/machine.h"

namespace cudagate::cli {
namespace {

absl::StatusOr<NodeProfile> BaseNode(const CheckFlags& flags) {
  if (flags.gpu.empty()) {
    absl::StatusOr<NodeProfile> own = machine::ProbeMachine({flags.machine.host_root, flags.machine.driver_root});
    if (!own.ok()) return Within("give --gpu and --driver, since this machine has no usable GPU", own.status());
    return own;
  }
  const absl::StatusOr<GpuModel> gpu = compat::ParseGpu(flags.gpu);
  if (!gpu.ok()) return Within("--gpu", gpu.status());
  NodeProfile node;
  *node.add_gpus() = *gpu;
  return node;
}

// Each flag replaces that fact of this machine, if it is this machine that is judged.
absl::StatusOr<NodeProfile> NodeOfFlags(const CheckFlags& flags) {
  ASSIGN_OR_RETURN(NodeProfile node, BaseNode(flags));
  if (!flags.brand.empty()) {
    if (!compat::ParseBrand(Tidy(flags.brand)))
      return WrongFlag("--brand", flags.brand, "one of " + absl::StrJoin(compat::BrandNames(), ", "));
    for (GpuModel& gpu : *node.mutable_gpus()) gpu.set_brand(Tidy(flags.brand));
  }
  if (!flags.driver.empty() || !flags.gpu.empty()) {
    ASSIGN_OR_RETURN(const compat::Version driver, DriverOfFlag(flags.driver));
    node.set_driver_version(driver.ToString());
    node.clear_cuda_version();
  }
  if (!flags.runtime.empty()) {
    node.set_runtime(Tidy(flags.runtime));
    if (!compat::ParseRuntime(node.runtime())) return WrongFlag("--runtime", flags.runtime, "legacy, cdi or plain");
  }
  if (!flags.toolkit.empty()) {
    node.set_toolkit_version(Tidy(flags.toolkit, "v"));
    node.clear_compat_mode();
    if (compat::Version::ParseStart(node.toolkit_version()).value_or(compat::Version(9)).major() >= 9) {
      return WrongFlag("--toolkit", flags.toolkit, "a version of the NVIDIA Container Toolkit, such as 1.17.8");
    }
  }
  return node;
}

void PrintVerdict(const Verdict& verdict) {
  std::cout << verdict.verdict() << (verdict.likely_fails() ? ": it is likely to fail" : "")
            << (verdict.has_reason() ? ": " + verdict.reason() : "") << '\n';
  for (const Finding& finding : verdict.findings()) {
    std::cout << '\n' << HeadingOf(finding) << "\n  " << finding.message() << ".\n  Fix: " << finding.fix() << '\n';
  }
  if (verdict.has_omitted_findings())
    std::cout << "\nAnd " << Counted(verdict.omitted_findings(), "more finding") << ".\n";
}

}  // namespace

int CheckOnNode(const ImageFlags& image, const CheckFlags& flags) {
  absl::StatusOr<NodeProfile> node = NodeOfFlags(flags);
  const absl::StatusOr<compat::Container> container = ContainerOfFlags(flags);
  for (const absl::Status& usage : {CheckUsage(image), node.status(), container.status()}) {
    if (!usage.ok()) return Complain(usage, kExitUsage);
  }
  Verdict verdict;
  if (const absl::StatusOr<LoadedImage> loaded = LoadImage(image); loaded.ok()) {
    if (node->architecture().empty() || !image.platform.empty()) node->set_architecture(loaded->architecture);
    const compat::Judge judge(loaded->variants, *container);
    verdict = compat::Explain(judge,
                              {{compat::Node::FromProfile(*node), 1, flags.gpu.empty() ? "this machine" : "the node"}});
  } else {
    verdict.set_verdict(compat::NameOf(compat::Outcome::kUnknown));
    verdict.set_reason(absl::StrCat("cannot read the image: ", loaded.status().message()));
  }
  MakePrintable(verdict);
  if (image.output == "json") {
    std::cout << ToPrintedJson(verdict);
  } else {
    PrintVerdict(verdict);
  }
  if (verdict.has_reason()) return kExitUnknown;
  return verdict.verdict() == compat::NameOf(compat::Outcome::kFails) ? kExitFails : kExitRuns;
}

}  // namespace cudagate::cli

// Cubins, PTX and driver versions, on both sides of each boundary.
#include "tests/compat/verdicts.h"

namespace cudagate::testing {
namespace {

struct CodeCase {
  const char* cuda;
  const char* targets;
  const char* node;
  const char* expected;
};

TEST(CodeRules, JudgeAProgram) {
  constexpr CodeCase kCases[] = {
      // A cubin serves its own major version, from its minor on.
      {"12.4", "sm_80", "8.9 580.95", "runs"},
      {"12.4", "sm_86", "8.0 580.95", "fails: no-kernel-image"},
      {"12.4", "sm_86", "9.0 580.95", "fails: no-kernel-image"},
      {"12.9", "sm_100", "10.3 580.95", "runs"},
      {"12.9", "sm_100a", "10.0 580.95", "runs"},
      {"12.9", "sm_100a", "10.3 580.95", "fails: no-kernel-image"},
      {"12.9", "sm_100f", "10.3 580.95", "runs"},
      {"12.9", "sm_103f", "10.0 580.95", "fails: no-kernel-image"},
      // PTX serves anything newer, unless it has a suffix.
      {"12.4", "compute_80", "12.0 580.95", "warns: ptx-jit"},
      {"12.4", "compute_86", "8.0 580.95", "fails: no-kernel-image"},
      {"12.4", "compute_90a", "10.0 580.95", "fails: no-kernel-image"},
      {"12.9", "compute_100f", "10.3 580.95", "warns: ptx-jit"},
      {"12.9", "compute_100f", "12.0 580.95", "fails: no-kernel-image"},
      {"12.4", "compute_80", "9.0 550.54.14", "warns: ptx-jit"},
      {"12.4", "compute_80", "9.0 545.23.08", "fails: ptx-too-new"},
      {"12.6", "compute_80", "9.0 555.42.02", "warns: ptx-jit"},
      {"12.4", "sm_90 compute_90", "9.0 535.104.05", "runs"},
      // Integrated GPUs.
      {"12.6", "sm_80 sm_86", "8.7 580.95", "fails: no-kernel-image"},
      {"13.0", "sm_80 sm_86", "8.7 580.95", "runs"},
      {"12.6", "sm_87", "8.9 580.95", "fails: no-kernel-image"},
      {"12.8", "sm_101", "11.0 580.95", "runs"},
      {"12.8", "sm_101", "10.3 580.95", "fails: no-kernel-image"},
      // Backward and minor-version compatibility.
      {"10.2", "sm_75", "T4 440.33", "runs"},
      {"10.2", "sm_75", "T4 418.87", "fails: driver-too-old"},
      {"10.2", "sm_75", "T4 620.10", "runs"},
      {"11.8", "sm_75 compute_90", "T4 450.80.02", "runs"},
      {"11.8", "sm_75 compute_90", "T4 450.51.06", "fails: driver-too-old"},
      {"11.0", "sm_75", "T4 450.51.06", "runs"},
      {"12.9", "sm_75", "T4 525.60.13", "runs"},
      {"12.0", "sm_75", "T4 520.61.05", "fails: driver-too-old"},
      {"13.1", "sm_75", "T4 580.65.06", "runs"},
      {"13.0", "sm_75", "T4 575.57.08", "fails: driver-too-old"},
      // Beyond the tables, the general rules hold.
      {"14.0", "sm_140", "14.2 700.10", "warns: driver-too-old"},
      {"14.0", "sm_75", "T4 620.10", "fails: driver-too-old"},
      {"13.9", "sm_75", "T4 620.10", "runs"},
      {"12.4", "sm_90 compute_90", "14.0 700.10", "warns: ptx-jit"},
      {"12.4", "sm_90", "14.0 700.10", "fails: no-kernel-image"},
  };
  for (const auto& [cuda, targets, node, expected] : kCases) {
    const ImagePointer image = ImageOf({Layer().CudaBinary("/app/run", cuda, targets)});
    EXPECT_EQ(Judged(image, node, {.command = {"/app/run"}}), expected) << cuda << " " << targets << " on " << node;
  }
}

TEST(CodeRules, ZstdNeedsDriver550) {
  const auto program = [](const Strings& fatbins) {
    return ImageOf({Layer().Binary("/run", {.fatbins = fatbins})}, {}, {"/run"});
  };
  EXPECT_EQ(Judged(program({Fatbin("sm_80", "12.8", true)}), "A100 545.23"), "fails: driver-too-old");
  EXPECT_EQ(Judged(program({Fatbin("sm_80", "12.8", true)}), "A100 550.54"), "runs");
  EXPECT_EQ(Judged(program({Fatbin("sm_80", "12.8", true), Fatbin("sm_80", "12.8")}), "A100 545.23"), "runs");
}

TEST(CodeRules, AStaticProgramIsAsNewAsItsNewestTarget) {
  const ImagePointer image = ImageOf({Layer().Binary("/run", {.fatbins = {Fatbin("sm_80 sm_120")}})}, {}, {"/run"});
  EXPECT_EQ(Judged(image, "A100 470.82"), "fails: driver-too-old");
  EXPECT_EQ(Judged(image, "A100 535.104"), "runs");
}

TEST(CodeRules, TheListThatMostFatbinsShareDecides) {
  const auto program = [](const Strings& lists) {
    Elf elf;
    for (const std::string& list : lists) elf.fatbins.push_back(Fatbin(list));
    return ImageOf({Layer().Binary("/run", elf)}, {}, {"/run"});
  };
  EXPECT_EQ(Judged(program({"sm_70 sm_80", "sm_70 sm_80", "sm_90"}), "H100 535.104"), "fails: no-kernel-image");
  EXPECT_EQ(Judged(program({"sm_70 sm_80", "sm_90"}), "H100 535.104"), "runs");
  EXPECT_EQ(Judged(program({"sm_80", "sm_80", "sm_90"}), "H100 535.104"), "runs");
  EXPECT_EQ(Judged(program({"sm_80", "sm_80", "sm_90"}), "V100 535.104"), "fails: no-kernel-image");
}

TEST(CodeRules, JitSwitchesCloseOneRoute) {
  const ImagePointer image = ImageOf({Layer().CudaBinary("/run", "12.0", "sm_70 sm_80 compute_80")}, {}, {"/run"});
  EXPECT_EQ(Judged(image, "H100 535.104", {.env = {{"CUDA_DISABLE_PTX_JIT", "1"}}}), "fails: no-kernel-image");
  EXPECT_EQ(Judged(image, "A100 535.104", {.env = {{"CUDA_DISABLE_PTX_JIT", "1"}}}), "runs");
  EXPECT_EQ(Judged(image, "V100 535.104", {.env = {{"CUDA_FORCE_PTX_JIT", "1"}}}), "fails: no-kernel-image");
  EXPECT_EQ(Judged(image, "V100 535.104", {.env = {{"CUDA_FORCE_PTX_JIT", "0"}}}), "runs");
}

TEST(CodeRules, PtxDoesNotSaveCuda10sMathLibrariesOnAmpere) {
  const Torch conda{"1.6.0", "10.1", "sm_50 sm_75 compute_50", {"libcublas.so.10"}};
  const ImagePointer image = ImageOf({With(conda).Binary("/usr/lib/libcublas.so.10")});
  EXPECT_EQ(Judged(image, "A100 535.104"), "fails: no-kernel-image");
  EXPECT_EQ(Judged(image, "T4 535.104"), "runs");
  EXPECT_EQ(Judged(ImageOf({With({"1.5.0", "10.1", "sm_50 sm_75 compute_50"})}), "A100 535.104"),
            "likely: no-kernel-image");
}

TEST(CodeRules, ANodeFitsOnlyIfAllItsGpusDo) {
  Node node = NodeOf("V100 535.104");
  EXPECT_EQ(VerdictOn(ImageOf({With(VoltaTorch())}), node).verdict(), "runs");
  node.gpus.push_back(NodeOf("A100 535.104").gpus.front());
  EXPECT_EQ(VerdictOn(ImageOf({With(VoltaTorch())}), node).verdict(), "fails");
}

TEST(CodeRules, AnImageNeedsAVariantForTheNodesCpu) {
  Node node = NodeOf("GH200 580.95");
  node.architecture = "arm64";
  EXPECT_EQ(VerdictOn(ImageOf({With(HopperTorch())}), node).findings(0).code(), "wrong-platform");
  compat::ImageVariants both = compat::ImageVariants::Of(ImageOf({With(VoltaTorch())}));
  both.by_architecture["arm64"] = nullptr;
  EXPECT_EQ(compat::Judge(both, {}).FaultsOnNode(node).outcome, compat::Outcome::kUnknown);
}

}  // namespace
}  // namespace cudagate::testing

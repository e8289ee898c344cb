#include "tests/compat/verdicts.h"

namespace cudagate::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

Verdict OnFleet(const ImagePointer& image, const std::vector<std::pair<const char*, int>>& fleet) {
  std::vector<compat::NodeGroup> groups;
  for (const auto& [node, count] : fleet) groups.push_back({NodeOf(node), count});
  return compat::Explain(compat::Judge(compat::ImageVariants::Of(image), {}), groups);
}

TEST(Explain, ALineHasTheCauseTheErrorAndTheFix) {
  EXPECT_EQ(
      compat::OneLine("train", OnFleet(ImageOf({With(AmpereTorch())}), {{"H100 535.104", 4}}).findings(0)),
      "container \"train\": torch 1.13.1+cu117 (/opt/conda/lib/python3.10/site-packages/torch) has code for "
      "sm_37-sm_86 only, and all 4 candidate nodes have NVIDIA H100 (sm_90): it would fail with \"no kernel image "
      "is available for execution on the device\". Fix: use torch==2.0.1+cu118 from "
      "https://download.pytorch.org/whl/cu118 [no-kernel-image]");
}

TEST(Explain, ClassesAreSummarised) {
  const Verdict verdict = OnFleet(ImageOf({With(VoltaTorch())}), {{"V100 535.104", 2},
                                                                  {"A100 535.104", 3},
                                                                  {"A100 550.54", 1},
                                                                  {"L4 550.54", 1},
                                                                  {"A10 550.54", 1},
                                                                  {"H100 550.54", 1}});
  EXPECT_EQ(verdict.verdict(), "warns");
  ASSERT_EQ(verdict.findings_size(), 1);
  EXPECT_THAT(verdict.findings(0).message(),
              HasSubstr("7 of 9 candidate nodes have NVIDIA A100 (sm_80), NVIDIA L4 (sm_89) or 2 others"));
}

TEST(Explain, EverySuggestedTorchRunsOnTheNode) {
  const ImagePointer cpu = ImageOf({With(CpuTorch())});
  for (const char* node : {"K80 470.82", "P100 580.95", "V100 440.33", "A100 450.51", "H100 525.60.13", "B200 570.124",
                           "RTX5090 580.95"}) {
    const std::string fix = VerdictOn(cpu, NodeOf(node)).findings(0).fix();
    const Strings words = absl::StrSplit(fix, ' ');
    ASSERT_THAT(words.at(1), ::testing::StartsWith("torch==")) << node;
    EXPECT_EQ(Judged(nullptr, node, Annotated("torch", words[1])), "runs") << node << ": " << fix;
  }
}

TEST(Explain, TheSuggestedDriverIsTheLowestThatDoes) {
  const auto fix = [](const Layer& layer, const char* node) {
    return VerdictOn(ImageOf({layer}), NodeOf(node), {.command = {"bash"}}).findings(0).fix();
  };
  EXPECT_THAT(fix(With(AmpereTorch()), "T4 440.33"), EndsWith("upgrade the driver to 450.80.02 or later"));
  EXPECT_THAT(fix(With(HopperTorch()), "T4 470.82"), EndsWith("upgrade the driver to 525.60.13 or later"));
  EXPECT_THAT(fix(Layer().CudaBinary("/run", "12.4", "compute_70"), "T4 470.82"),
              EndsWith("upgrade the driver to 550.54.14 or later"));
  // Kepler's last driver is 470.
  EXPECT_EQ(fix(Layer().CudaBinary("/run", "12.0", "sm_37"), "K80 470.82"), "use or make a build for CUDA 11.x");
}

TEST(Explain, AFixIsOfferedOnlyWhereItSuffices) {
  const auto fix = [](const Layer& layer, const char* node, const Container& container = {}) {
    return VerdictOn(ImageOf({layer}), NodeOf(node), container).findings(0).fix();
  };
  EXPECT_THAT(fix(With(HopperTorch()).Compat("550.54.15"), "RTX3090 535.104 cdi 1.19"),
              HasSubstr("/compat from the image, or upgrade"));
  EXPECT_THAT(fix(With(HopperTorch()).Compat("550.54.15"), "RTX3090 470.82 cdi 1.19"),
              HasSubstr("and use a build that runs without it"));
  EXPECT_THAT(fix(With(HopperTorch()).Compat("550.54.15", "", "/usr/local/cuda/compat/lib.real"), "A100 470.82"),
              HasSubstr("entrypoint"));
  const Container without_jit{.command = {"/run"}, .env = {{"CUDA_DISABLE_PTX_JIT", "1"}}};
  EXPECT_EQ(fix(Layer().CudaBinary("/run", "12.0", "compute_80"), "H100 535.104", without_jit),
            "unset CUDA_DISABLE_PTX_JIT");
  EXPECT_THAT(fix(With(AmpereTorch()), "H100 535.104", {.env = without_jit.env}), HasSubstr("torch==2.0.1"));
  EXPECT_THAT(fix(With(HopperTorch()), "A100 525.85", Annotated("cuda", "=12.4")),
              EndsWith("upgrade the driver to 550.54.14"));
}

std::string FixOn(const std::vector<Layer>& layers, const std::vector<std::pair<const char*, int>>& fleet) {
  return OnFleet(ImageOf(layers), fleet).findings(0).fix();
}

TEST(Explain, ASuggestedTorchSuitsThePythonAndHasAnNvrtcForTheGpu) {
  const auto in_python = [](const std::string& version) {
    return Layer().Install(VoltaTorch(), absl::StrCat("/opt/lib/python", version, "/site-packages"));
  };
  EXPECT_THAT(FixOn({in_python("3.8")}, {{"A100 535.104", 1}}), HasSubstr("torch==1.7.1+cu110"));
  EXPECT_THAT(FixOn({in_python("3.8")}, {{"A10 535.104", 1}}), HasSubstr("torch==1.8.1+cu111"));
  EXPECT_THAT(FixOn({in_python("3.12")}, {{"A100 535.104", 1}}), HasSubstr("torch==2.2.2+cu118"));
  EXPECT_THAT(FixOn({in_python("3.12")}, {{"B300 580.95", 1}}), HasSubstr("torch==2.8.0+cu129"));
  EXPECT_THAT(FixOn({in_python("3.8")}, {{"B200 580.95", 1}}), EndsWith("whl/cu128 with Python 3.9"));
}

TEST(Explain, ASuggestionIsCheckedAgainstEveryCandidate) {
  const Layer torch = With(HopperTorch());
  EXPECT_THAT(FixOn({torch}, {{"B200 580.95", 1}}), HasSubstr("torch==2.7.1+cu128"));
  EXPECT_THAT(FixOn({torch}, {{"B200 580.95", 1}, {"V100 580.95", 1}}), HasSubstr("torch==2.8.0+cu128"));
  EXPECT_THAT(FixOn({torch}, {{"B200 580.95", 1}, {"P100 580.95", 1}}),
              EndsWith("for these nodes (no one build runs on all candidates: this one fails on sm_60 with driver 580, "
                       "where the image runs now)"));
}

TEST(Explain, APackageThatPinsTorchIsPartOfTheFix) {
  const Layer torch = With({"2.14.0+cu130", "13.0", "sm_75 sm_80 sm_90"});
  const auto beside = [&](const std::string& package, const std::string& pin, const char* node) {
    return FixOn({torch, Requiring(package, {pin})}, {{node, 1}});
  };
  EXPECT_THAT(beside("vllm", "torch==2.14.0", "H100 535.104"), HasSubstr("vllm-openai:v0.32.0-cu129, or upgrade"));
  EXPECT_THAT(beside("vllm", "torch==2.14.0", "V100 580.95"), HasSubstr("vllm==0.19.1"));
  EXPECT_EQ(beside("vllm", "torch==2.14.0", "A100 470.82"), "upgrade the driver to 580.65.06 or later");
  EXPECT_THAT(beside("trainer", "torch (<2.10)", "H100 535.104"), HasSubstr("torch==2.9.1+cu12"));
  EXPECT_THAT(beside("trainer", "torch~=2.14.0", "A100 470.82"),
              HasSubstr("cu118 and a release of trainer that allows it"));
}

TEST(Explain, NoBuildIsAdvisedThatWasNeverPublished) {
  const Layer jax = Layer().Python().Distribution("jaxlib", "0.10.0").Distribution("jax_cuda13_pjrt", "0.10.0");
  EXPECT_THAT(FixOn({jax}, {{"A100 535.104", 1}}), ::testing::StartsWith("use jax[cuda12], or upgrade"));
  EXPECT_EQ(FixOn({jax}, {{"A100 470.82", 1}}), "upgrade the driver to 580.65.06 or later");
}

TEST(Explain, ForeignTextCannotBreakOrOverflowTheLine) {
  const std::string site = absl::StrCat("/opt/a\nb\033[31m\xff/", std::string(200, 'x'), "/", std::string(200, 'y'));
  const Verdict verdict = OnFleet(ImageOf({Layer().Install(VoltaTorch(), site)}), {{"A100 535.104", 1}});
  Finding finding = verdict.findings(0);
  finding.mutable_message()->append(2000, 'z');
  const std::string line = compat::OneLine(std::string(63, 'c'), finding);
  EXPECT_LE(line.size(), compat::kLongestLine);
  EXPECT_EQ(line, Printable(line));
  EXPECT_THAT(line, EndsWith("whl/cu110 [no-kernel-image]"));
}

}  // namespace
}  // namespace cudagate::testing

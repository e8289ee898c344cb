// Faults of the installation itself.
#include "tests/compat/verdicts.h"

namespace cudagate::testing {
namespace {

constexpr char kA100[] = "A100 535.104";
constexpr char kSystemOnPath[] = "LD_LIBRARY_PATH=/usr/local/cuda/lib64";

Layer Cudnn8(const std::string& directory, const std::string& symbol, const Elf& infer_paths) {
  Elf infer = infer_paths;
  infer.exports = {symbol};
  infer.rodata = "libcudnn_cnn_train.so.8";
  return Layer()
      .Binary(directory + "/libcudnn.so.8",
              {.rpath = "$ORIGIN",
               .rodata = absl::StrCat("libcudnn_cnn_train.so.8", std::string(1, '\0'), "libcudnn_cnn_infer.so.8")})
      .Binary(directory + "/libcudnn_cnn_infer.so.8", infer)
      .Binary(directory + "/libcudnn_cnn_train.so.8", {.needed = {"libcudnn_cnn_infer.so.8"}, .imports = {symbol}});
}

TEST(Installation, CudnnPartsOfTwoReleasesAreMixedOnlyByTheLoadersOrder) {
  const auto image = [](const Elf& infer_paths, const std::string& system_symbol, const Strings& env) {
    Torch torch = HopperTorch();
    torch.needed = {"libcudnn.so.8"};
    return ImageOf({With(torch), Cudnn8(absl::StrCat(kSite, "/torch/lib"), "v892", infer_paths),
                    Cudnn8("/usr/local/cuda/lib64", system_symbol, {})},
                   env);
  };
  const Verdict mixed = VerdictOn(image({.runpath = "$ORIGIN"}, "v894", {kSystemOnPath}), NodeOf(kA100));
  ASSERT_EQ(mixed.verdict(), "warns");
  EXPECT_THAT(mixed.findings(0).message(), ::testing::HasSubstr("undefined symbol: v894"));
  EXPECT_THAT(mixed.findings(0).fix(), ::testing::HasSubstr("remove /usr/local/cuda/lib64 from LD_LIBRARY_PATH"));
  EXPECT_EQ(Judged(image({}, "v894", {kSystemOnPath}), kA100), "warns: library-mix");
  EXPECT_EQ(Judged(image({.rpath = "$ORIGIN"}, "v894", {kSystemOnPath}), kA100), "runs");
  EXPECT_EQ(Judged(image({.runpath = "$ORIGIN"}, "v894", {}), kA100), "runs");
  EXPECT_EQ(Judged(image({.runpath = "$ORIGIN"}, "v892", {kSystemOnPath}), kA100), "runs");
}

TEST(Installation, AnOldNvJitLinkFailsAtImportWhereThatIsCertain) {
  const auto image = [](const std::string& version, const Strings& torch_needs) {
    const std::string own = absl::StrCat(kSite, "/torch/lib/");
    Layer layer = With({version, "12.4", "sm_70 sm_80", torch_needs});
    layer
        .Binary(own + "libcusparse.so.12",
                {.needed = {"libnvJitLink.so.12"}, .runpath = "$ORIGIN", .imports = {"complete_12_4"}})
        .Binary(own + "libnvJitLink.so.12", {.exports = {"complete_12_1", "complete_12_4"}})
        .Binary("/usr/local/cuda/lib64/libnvJitLink.so.12", {.exports = {"complete_12_1"}});
    return ImageOf({layer}, {kSystemOnPath});
  };
  EXPECT_EQ(Judged(image("2.5.1", {"libcusparse.so.12"}), kA100), "fails: library-mix");
  EXPECT_EQ(Judged(image("2.6.0", {"libcusparse.so.12"}), kA100), "runs");
  EXPECT_EQ(Judged(image("2.5.1", {"libcusparse.so.12"}), kA100, {.env_from = true}), "likely: library-mix");
  EXPECT_EQ(Judged(image("2.5.1", {"libcusparse.so.12"}), kA100, {.env = {{"LD_LIBRARY_PATH", ""}}}), "runs");
  EXPECT_EQ(Judged(image("2.5.1", {"libcusparse.so.12", "libnvJitLink.so.12"}), kA100), "runs");
}

TEST(Installation, AMissingLibraryWarns) {
  Torch torch = HopperTorch();
  torch.needed = {"libcublas.so.12", "libcuda.so.1"};
  EXPECT_EQ(Judged(ImageOf({With(torch).Binary("/usr/lib/libcublas.so.11")}), kA100), "warns: missing-library");
  EXPECT_EQ(Judged(ImageOf({With(torch).Binary("/usr/lib/libcublas.so.12.1.3", {.soname = "libcublas.so.12"})}), kA100),
            "runs");
}

TEST(Installation, CompanionsCompareWhatTheirOwnChecksCompare) {
  const auto beside_cu121 = [](const std::string& name, const std::string& version) {
    return Judged(ImageOf({With(HopperTorch()).Distribution(name, version)}), kA100);
  };
  EXPECT_EQ(beside_cu121("torchvision", "0.18.1+cu118"), "likely: companion-mismatch");
  EXPECT_EQ(beside_cu121("torchvision", "0.16.0+cu124"), "runs");
  EXPECT_EQ(beside_cu121("torchvision", "0.15.2+cu120"), "likely: companion-mismatch");
  EXPECT_EQ(beside_cu121("torchvision", "0.18.1+cpu"), "runs");
  EXPECT_EQ(beside_cu121("torchaudio", "2.4.0+cu124"), "likely: companion-mismatch");
  EXPECT_EQ(beside_cu121("torchaudio", "2.4.0+cu121"), "runs");
  EXPECT_EQ(beside_cu121("torchaudio", "2.11.1+cu128"), "runs");
}

TEST(Installation, StaleMetadataWarnsAndTheFilesDecide) {
  const Layer stale = Layer().Distribution("torch", "1.6.0+cu101");
  EXPECT_EQ(Judged(ImageOf({stale, With(HopperTorch())}), kA100), "warns: duplicate-install");
  EXPECT_EQ(
      Judged(ImageOf({stale, With(HopperTorch()).Remove(absl::StrCat(kSite, "/torch-1.6.0+cu101.dist-info"))}), kA100),
      "runs");
  EXPECT_EQ(Judged(ImageOf({stale, Layer().Python()}), kA100), "runs");
}

}  // namespace
}  // namespace cudagate::testing

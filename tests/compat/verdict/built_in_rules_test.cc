// Each kind of built-in rule, on a case that fails beside one that runs.
#include "tests/compat/verdicts.h"

namespace cudagate::testing {
namespace {

constexpr char kOnT4[] = "T4 550.90.07 cdi 1.18.1";
constexpr char kOnA100[] = "A100 550.90.07 cdi 1.18.1";

Container Command(const std::string& line, std::vector<compat::Variable> env = {}) {
  return {.command = absl::StrSplit(line, ' '), .env = std::move(env)};
}

Elf WithStrings(const Strings& strings, Elf elf = {}) {
  elf.rodata = absl::StrCat(string_view("\0", 1), absl::StrJoin(strings, string_view("\0", 1)), string_view("\0", 1));
  return elf;
}

Layer Vllm(const std::string& version) {
  return Requiring("vllm", {"torch"}, version)
      .Binary("/usr/bin/gcc")
      .File("/opt/conda/bin/vllm", "#!/opt/conda/bin/python\nfrom vllm.scripts import main\n");
}

TEST(BuiltInRules, ADataTypeIsCertainOnlyWhereTheEngineItselfGetsTheOption) {
  const ImagePointer image = ImageOf({With(HopperTorch()), Vllm("0.7.2")});
  EXPECT_EQ(Judged(image, kOnT4, Command("vllm serve m --dtype bfloat16")), "fails: feature-unsupported");
  EXPECT_EQ(Judged(image, kOnT4, Command("python -m vllm.entrypoints.openai.api_server --dtype=bfloat16")),
            "fails: feature-unsupported");
  EXPECT_EQ(Judged(image, kOnT4, Command("python -m wrapper --dtype bfloat16")), "likely: feature-unsupported");
  EXPECT_EQ(Judged(image, kOnT4, Command("vllm serve m --dtype bfloat16 $(MORE)", {{"MORE"}})),
            "likely: feature-unsupported");
  EXPECT_EQ(Judged(image, kOnT4, Command("vllm serve m --dtype bfloat16 --dtype half")), "runs");
  EXPECT_EQ(Judged(image, kOnT4, Command("vllm serve m --dtype $(TYPE)", {{"TYPE"}})), "runs");
  EXPECT_EQ(Judged(image, kOnA100, Command("vllm serve m --dtype bfloat16")), "runs");
  EXPECT_EQ(VerdictOn(image, NodeOf(kOnT4), Command("vllm serve m --dtype bfloat16")).findings().size(), 1);
}

TEST(BuiltInRules, ARuleProvesNothingOfAForkOrOfWordsThatMayUndoItsOption) {
  const ImagePointer image = ImageOf({With(HopperTorch()), Vllm("0.7.2").File("/src/vllm/scripts.py", "import torch")});
  for (const Container& container :
       {Command("vllm serve m --dtype bfloat16 --dty half"), Command("vllm serve --dtype bfloat16 --help"),
        Command("vllm serve m --dtype bfloat16 --device cpu"),
        Command("vllm serve m --dtype bfloat16", {{"PYTHONPATH", "/src"}})})
    EXPECT_EQ(Judged(image, kOnT4, container), "likely: feature-unsupported") << container.command.back();
}

TEST(BuiltInRules, AnImagesOwnScriptKeepsTheWordsThatRulesReadAndNoOthers) {
  const ImagePointer image = ImageOf(
      {With(HopperTorch()), Vllm("0.7.2").File("/run.sh", "#!/bin/sh\nexec vllm serve --api-key sesame -q fp8\n")}, {},
      {"/run.sh"});
  EXPECT_EQ(Judged(image, kOnT4), "likely: feature-unsupported");
  EXPECT_THAT(image->profile().DebugString(), ::testing::Not(::testing::HasSubstr("sesame")));
}

TEST(BuiltInRules, AForcedBackendCountsByRelease) {
  const Container forced = Command("vllm serve m", {{"VLLM_ATTENTION_BACKEND", "FLASH_ATTN"}});
  EXPECT_EQ(Judged(ImageOf({With(HopperTorch()), Vllm("0.11.0")}), kOnT4, forced), "likely: feature-unsupported");
  EXPECT_EQ(Judged(ImageOf({With(HopperTorch()), Vllm("0.7.2")}), kOnT4, forced), "runs");
}

TEST(BuiltInRules, AProgramIsKnownByItsOwnStrings) {
  const auto ollama = [](const Strings& strings) {
    return ImageOf({Layer().Binary("/usr/bin/ollama", WithStrings(strings))});
  };
  const Container serve = Command("/usr/bin/ollama serve");
  EXPECT_EQ(Judged(ollama({"0.1.20", "CUDA GPU is too old."}), "M60 550.90.07", serve), "likely: feature-unsupported");
  EXPECT_EQ(Judged(ollama({"0.1.29", "CUDA GPU is too old."}), "M60 550.90.07", serve), "runs");
  EXPECT_EQ(Judged(ollama({"NVIDIA driver too old"}), "P100 550.90.07", serve), "likely: feature-unsupported");
  EXPECT_EQ(Judged(ollama({"NVIDIA driver too old"}), kOnT4, serve), "runs");
}

Layer Ffmpeg(const std::string& lowest_driver) {
  return Layer()
      .Binary("/usr/bin/ffmpeg", {.needed = {"libavcodec.so.60"}})
      .Binary("/usr/lib/libavcodec.so.60", WithStrings({"libcuda.so.1", "libvulkan.so.1", lowest_driver,
                                                        "The minimum required Nvidia driver for nvenc is %s"}));
}

TEST(BuiltInRules, NvencNeedsItsCapabilityOnlyUnderTheLegacyHook) {
  const ImagePointer image = ImageOf({Ffmpeg("470.57.02")});
  const std::string encode = "/usr/bin/ffmpeg -i a -c:v h264_nvenc b";
  const char* legacy = "T4 550.90.07 legacy 1.17.8";
  EXPECT_EQ(Judged(image, legacy, Command(encode)), "likely: driver-not-found");
  EXPECT_EQ(Judged(image, legacy, Command(encode, {{"NVIDIA_DRIVER_CAPABILITIES", "compute,video"}})), "runs");
  EXPECT_EQ(Judged(image, legacy, Command(encode, {{"NVIDIA_DRIVER_CAPABILITIES"}})), "runs");
  EXPECT_EQ(Judged(image, legacy, Command("/usr/bin/ffmpeg -i a -c:v libx264 b")), "runs");
  EXPECT_EQ(Judged(image, kOnT4, Command(encode)), "runs");
  EXPECT_EQ(Judged(image, "T4 550.90.07", Command(encode)), "warns: driver-not-found");
}

TEST(BuiltInRules, AVideoPackageThatIsOnlyRequiredNeedsNoCapability) {
  const ImagePointer image =
      ImageOf({With(HopperTorch()), Requiring("vllm", {"torch", "PyNvVideoCodec"}), Requiring("PyNvVideoCodec", {})});
  const char* legacy = "T4 550.90.07 legacy 1.17.8";
  EXPECT_EQ(Judged(image, legacy, Running("import vllm")), "runs");
  EXPECT_EQ(Judged(image, legacy, Running("import torch, PyNvVideoCodec")), "likely: driver-not-found");
}

TEST(BuiltInRules, NvencsApiComesFromTheLibraryThatTheProgramLinks) {
  const Container encode = Command("/usr/bin/ffmpeg -c:v hevc_nvenc b");
  EXPECT_EQ(Judged(ImageOf({Ffmpeg("570.0")}), kOnT4, encode), "likely: feature-unsupported");
  EXPECT_EQ(Judged(ImageOf({Ffmpeg("550.54.14")}), kOnT4, encode), "runs");
  EXPECT_EQ(Judged(ImageOf({Ffmpeg("1570.0")}), kOnT4, encode), "runs");
  EXPECT_EQ(Judged(ImageOf({Ffmpeg("550.54.14")}), kOnA100, encode), "likely: feature-unsupported");
}

TEST(BuiltInRules, AProgramWithOnlyVulkanNeedsGraphicsAndEgl) {
  const Layer server = Layer().Binary("/app/server").Binary("/app/libggml-vulkan.so", {.needed = {"libvulkan.so.1"}});
  const Layer egl = Layer().Binary("/usr/lib/libEGL.so.1");
  EXPECT_EQ(Judged(ImageOf({server}), kOnT4, Command("/app/server")), "likely: missing-library");
  EXPECT_EQ(Judged(ImageOf({server, egl}), kOnT4, Command("/app/server")), "runs");
  EXPECT_EQ(Judged(ImageOf({server, egl}), "T4 550.90.07 legacy", Command("/app/server")), "likely: driver-not-found");
}

TEST(BuiltInRules, TheDriversFilesNeedGlibc) {
  const Layer musl = Layer().Binary("/lib/ld-musl-x86_64.so.1");
  const Container list = {.command = {"sh", "-c", "nvidia-smi -L"}};
  EXPECT_EQ(Judged(ImageOf({musl}), kOnT4, list), "likely: libc-mismatch");
  EXPECT_EQ(Judged(ImageOf({musl, Layer().Binary("/lib64/ld-linux-x86-64.so.2")}), kOnT4, list), "runs");
  EXPECT_EQ(Judged(ImageOf({musl}), kOnT4, Command("sleep 1d")), "runs");
}

TEST(BuiltInRules, ASymbolVersionMustBeInTheCopyThatTheLoaderPicks) {
  const Elf old_copy = {.versions = {"GLIBCXX_3.4.30"}};
  const Elf new_copy = {.versions = {"GLIBCXX_3.4.30", "GLIBCXX_3.4.32"}};
  const Layer solver =
      Layer()
          .Binary("/app/solve",
                  {.needed = {"libstdc++.so.6"}, .fatbins = {Fatbin("sm_75")}, .needed_version = "GLIBCXX_3.4.32"})
          .Binary("/usr/lib/libstdc++.so.6", old_copy);
  const Layer newer = Layer().Binary("/opt/lib/libstdc++.so.6", new_copy);
  EXPECT_EQ(Judged(ImageOf({solver}), kOnT4, Command("/app/solve")), "fails: libc-mismatch");
  EXPECT_EQ(Judged(ImageOf({solver, newer}), kOnT4, Command("/app/solve")), "likely: libc-mismatch");
  EXPECT_EQ(Judged(ImageOf({solver, newer}, {"LD_LIBRARY_PATH=/opt/lib"}), kOnT4, Command("/app/solve")), "runs");
}

Layer Ctranslate2(const std::string& version) {
  return Requiring("ctranslate2", {}, version)
      .Binary(InSite("ctranslate2/_ext.so"), {.fatbins = {Fatbin("sm_60 sm_70 sm_80 sm_120", "12.8")}});
}

TEST(BuiltInRules, APackageThatUsesTwoFrameworksFailsWithEither) {
  const ImagePointer image =
      ImageOf({With(HopperTorch()), Ctranslate2("4.6.2"), Requiring("whisperx", {"torch", "ctranslate2"}),
               Requiring("faster_whisper", {"ctranslate2"})});
  const char* blackwell = "5090 575.51.03 cdi 1.18.1";
  EXPECT_EQ(Judged(image, blackwell, Command("python -m whisperx")), "fails: no-kernel-image");
  EXPECT_EQ(Judged(image, blackwell, Running("import faster_whisper")), "runs");
}

TEST(BuiltInRules, AKnownBugNeedsItsReleaseItsGpuAndASignOfUse) {
  const char* blackwell = "5090 575.51.03 cdi 1.18.1";
  const Container int8 = Running("import ctranslate2; load(compute_type='int8')");
  const ImagePointer old_release = ImageOf({Layer().Python(), Ctranslate2("4.5.0")});
  EXPECT_EQ(Judged(old_release, blackwell, int8), "likely: known-bug");
  EXPECT_EQ(Judged(old_release, blackwell, Running("import ctranslate2; load(numpy.uint8)")), "runs");
  EXPECT_EQ(Judged(old_release, kOnA100, int8), "runs");
  EXPECT_EQ(Judged(ImageOf({Layer().Python(), Ctranslate2("4.6.2")}), blackwell, int8), "runs");
}

TEST(BuiltInRules, ALibrarysReleaseComesFromItsWheelAndABugMayBeOfOneModel) {
  Torch torch = HopperTorch();
  torch.needed = {"libcublas.so.12"};
  torch.rpath = "$ORIGIN:$ORIGIN/../../nvidia/cublas/lib";
  const auto with_cublas = [&](const char* version) {
    return ImageOf(
        {With(torch).Distribution("nvidia_cublas_cu12", version).Binary(InSite("nvidia/cublas/lib/libcublas.so.12"))});
  };
  EXPECT_EQ(Judged(with_cublas("12.1.3.1"), "H20 550.90.07 cdi"), "likely: known-bug");
  EXPECT_EQ(Judged(with_cublas("12.1.3.1"), "H100 550.90.07 cdi"), "runs");
  EXPECT_EQ(Judged(with_cublas("12.4.5.8"), "H20 550.90.07 cdi"), "runs");
}

TEST(BuiltInRules, AScriptCanTurnOnAnExtra) {
  const ImagePointer image = ImageOf({With(HopperTorch()), Requiring("spacy", {}),
                                      Requiring("cupy_cuda13x", {}, "14.0")
                                          .Binary(InSite("cupy/_core.so"), {.fatbins = {Fatbin("sm_75 sm_80", "13.0")}})
                                          .Binary("/usr/lib/libnvrtc.so.13")
                                          .File("/gpu.py", "import spacy\nspacy.require_gpu()\n")});
  EXPECT_EQ(Judged(image, kOnA100, Command("python /gpu.py")), "likely: driver-too-old");
}

}  // namespace
}  // namespace cudagate::testing

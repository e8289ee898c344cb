#include "image/profile/scan.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/proto_json.h"
#include "compat/facts/targets.h"
#include "tests/support/layers.h"
#include "tests/support/random.h"
#include "tests/support/scratch.h"

namespace cudagate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string TargetsAt(const compat::Image& image, const std::string& path) {
  const Binary* binary = image.BinaryAt(path);
  return binary == nullptr ? "absent"
                           : compat::DescribeTargets(compat::OfferedTargets(binary->gpu_code()), std::nullopt);
}

std::string ProfileText(const Strings& blobs, size_t piece = 4099) {
  const absl::StatusOr<ImageProfile> profile = image::Scan(ContentOf(blobs, piece), {});
  return profile.ok() ? ToStoredJson(*profile) : profile.status().ToString();
}

std::string NoisyTar() {
  Random random(1);
  std::string noise(size_t{3} << 20, '\0');
  for (char& byte : noise) byte = static_cast<char>(random.Below(16));
  return Layer().File("/noise", noise).Python().Install({"2.3.1", "12.1", "sm_70 sm_80"}).Tar();
}

TEST(Scan, EveryCompressionGivesTheSameProfile) {
  const std::string tar = NoisyTar();
  const std::string expected = ProfileText({tar});
  ASSERT_THAT(expected, HasSubstr("sm_80"));
  const string_view front = string_view(tar).substr(0, 1'000'001);
  const string_view back = string_view(tar).substr(front.size());
  EXPECT_EQ(ProfileText({Gzip(tar)}), expected);
  EXPECT_EQ(ProfileText({Zstd(tar)}), expected);
  EXPECT_EQ(ProfileText({Gzip(front) + Gzip("") + Gzip(back)}, 1), expected);
  EXPECT_EQ(ProfileText({Zstd(front) + Zstd(back)}), expected);
  EXPECT_EQ(ProfileText({"", Gzip(""), tar, Gzip(std::string(1024, '\0'))}), expected);
  EXPECT_EQ(ProfileText({tar.substr(0, tar.find_last_not_of('\0') + 1)}), expected);
}

TEST(Scan, ReadsTheZstdStreamsThatContainerdReads) {
  const ScratchDirectory scratch;
  const std::string tar = Layer().Python().Install({"2.3.1", "12.1", "sm_80"}).Tar();
  // From a pipe, zstd does not know that a smaller window would do.
  const auto compressed = [&, file = scratch.Write("tar", tar)](const char* command) {
    MustRun({"sh", "-c", absl::StrCat("cat \"$0\" | ", command, " >\"$0.zst\""), file});
    return scratch.Read("tar.zst");
  };
  const std::string expected = ProfileText({tar});
  const std::string after_skippable_frame = compressed("pzstd --quiet");
  ASSERT_EQ(after_skippable_frame.substr(1, 3), "\x2a\x4d\x18");
  EXPECT_EQ(ProfileText({after_skippable_frame}), expected);
  const std::string large_window = compressed("zstd --long=29 --single-thread");
  EXPECT_EQ(ProfileText({large_window, large_window, large_window}), expected);
  EXPECT_THAT(ProfileText({compressed("zstd --long=30 --single-thread")}), HasSubstr("too much memory"));
}

TEST(Scan, ABrokenLayerIsAnErrorNeverAPartialProfile) {
  const std::string tar = NoisyTar();
  for (const std::string& blob : {Gzip(tar), Zstd(tar), tar}) {
    EXPECT_THAT(ProfileText({blob.substr(0, blob.size() / 2)}), HasSubstr("DATA_LOSS: layer 1"));
  }
  EXPECT_THAT(ProfileText({tar, std::string(5000, 'x')}), HasSubstr("DATA_LOSS: layer 2"));
  EXPECT_THAT(ProfileText({Layer().HardLink("/a", "/absent").Tar()}), HasSubstr("names no file"));
  EXPECT_THAT(ProfileText({Layer().Symlink("/a", "/a").File("/a/b", "").Tar()}), HasSubstr("loop"));
}

TEST(Scan, StopsWhenAskedOrOutOfTime) {
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(image::Scan(ContentOf({NoisyTar()}), {.stop = stop.get_token()}).status()));
  EXPECT_TRUE(absl::IsOutOfRange(image::Scan(ContentOf({NoisyTar()}), {.time_limit = absl::ZeroDuration()}).status()));
}

TEST(Scan, ReadsAFileMuchLargerThanWhatItKeepsOfIt) {
  const Elf big{.needed = {"libcudart.so.12"},
                .rpath = "$ORIGIN",
                .fatbins = {Fatbin("sm_90a compute_90", "12.4")},
                .padding = size_t{50} << 20};
  const auto image = ImageOf({Layer().Binary("/libbig.so", big)});
  EXPECT_EQ(TargetsAt(*image, "/libbig.so"), "sm_90a and PTX compute_90");
  EXPECT_THAT(image->BinaryAt("/libbig.so")->needed(), ElementsAre("libcudart.so.12"));
  EXPECT_EQ(image->BinaryAt("/libbig.so")->rpath(), "$ORIGIN");
}

TEST(Scan, FindsAStringTableThatLiesFarFromBothEnds) {
  const ScratchDirectory scratch;
  // As in TensorFlow, the names of its symbols come first.
  std::string source;
  for (int i = 0; i < 200; ++i) absl::StrAppend(&source, ".globl s", std::string(100'000, 'x'), i, "\n");
  scratch.Write("far.s", source + ".zero 20000000\n");
  scratch.Write("libcudart.so.12", Elf{.soname = "libcudart.so.12"}.Link());
  MustRun(
      {"env", "-C", scratch.Path(), "sh", "-c",
       "as -o far.o far.s && ld -s -shared -soname libfar.so -rpath '$ORIGIN/lib' -o libfar.so far.o libcudart.so.12"});
  const std::string bytes = scratch.Read("libfar.so");
  ASSERT_GT(bytes.find("$ORIGIN"), size_t{16} << 20);
  ASSERT_LT(bytes.find("$ORIGIN"), bytes.size() - (size_t{16} << 20));
  const auto image = ImageOf({Layer().File("/libfar.so", bytes)});
  ASSERT_NE(image->BinaryAt("/libfar.so"), nullptr);
  EXPECT_THAT(image->BinaryAt("/libfar.so")->needed(), ElementsAre("libcudart.so.12"));
  EXPECT_EQ(image->BinaryAt("/libfar.so")->runpath(), "$ORIGIN/lib");
}

TEST(Scan, CountsOnlyTheFatbinsInTheirSections) {
  const auto image = ImageOf({Layer().Binary("/lib.so", {.fatbins = {Fatbin("sm_70")}, .rodata = Fatbin("sm_90")})});
  EXPECT_EQ(TargetsAt(*image, "/lib.so"), "sm_70");
}

TEST(Scan, FileFactsDoNotDependOnHowTheBytesArrive) {
  const std::string bytes = Elf{.soname = "libcudnn.so.8",
                                .fatbins = {Fatbin("sm_70 sm_80"), Fatbin("sm_90")},
                                .rodata = "libcudnn_ops_infer.so.8",
                                .padding = 9000}
                                .Link();
  image::Excerpts scratch;
  for (const size_t piece : {size_t{1}, size_t{7}, size_t{4096}, bytes.size()}) {
    image::FileScanner scanner("/libcudnn.so.8", bytes.size(), scratch);
    for (size_t at = 0; at < bytes.size(); at += piece) scanner.Feed(string_view(bytes).substr(at, piece));
    const Binary binary = scanner.Finish()->elf.value().binary;
    EXPECT_EQ(binary.gpu_code().fatbins(), 2) << piece;
    EXPECT_THAT(binary.opens(), ElementsAre("libcudnn_ops_infer.so.8")) << piece;
  }
}

TEST(Scan, SurvivesDamagedElfFiles) {
  const std::string whole = Elf{.soname = "libcudnn.so.8",
                                .needed = {"libnvJitLink.so.12"},
                                .fatbins = {Fatbin("sm_70 compute_70")},
                                .exports = {"a"},
                                .imports = {"b"},
                                .compat_note = "{}"}
                                .Link();
  Random random(4);
  image::Excerpts scratch;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = whole.substr(0, random.OneIn(5) ? random.Below(whole.size()) + 1 : whole.size());
    for (int i = 0; i < 60; ++i)
      bytes[random.Below(bytes.size())] = static_cast<char>(random.OneIn(2) ? 0xff : random.Below(256));
    image::FileScanner scanner(random.From({"/libcuda.so.1", "/libcudnn.so.8"}), bytes.size(), scratch);
    scanner.Feed(bytes);
    const auto facts = scanner.Finish();
    ASSERT_LE(facts && facts->elf ? facts->elf->binary.gpu_code().fatbins() : 0, 1) << round;
  }
}

TEST(Scan, AgreesWithCuobjdumpOnRealFatbins) {
  const char* tools = std::getenv("CUDAGATE_CUDA_TOOLS");
  if (tools == nullptr) GTEST_SKIP() << "scripts/test sets CUDAGATE_CUDA_TOOLS";
  const auto tool = [&](const char* name) { return absl::StrCat(tools, "/", name); };
  const ScratchDirectory scratch;
  for (const char* compression : {"none", "speed", "size"}) {
    Strings pack = {tool("fatbinary"), "-64", "--compress-all", absl::StrCat("--compress-mode=", compression),
                    "--create=" + scratch.Path("fatbin")};
    for (const std::string sm : {"52", "86", "90a", "100f", "120"}) {
      const std::string ptx = scratch.Write(
          sm + ".ptx", ".version 8.8\n.target sm_" + sm + "\n.address_size 64\n.visible .entry k() { ret; }\n");
      MustRun({tool("ptxas"), "-arch=sm_" + sm, "-o", scratch.Path(sm + ".cubin"), ptx});
      pack.push_back(absl::StrCat("--image3=kind=elf,sm=", sm, ",file=", scratch.Path(sm + ".cubin")));
    }
    pack.push_back("--image3=kind=ptx,sm=120,file=" + scratch.Path("120.ptx"));
    MustRun(pack);
    const std::string library = Elf{.soname = "lib.so", .fatbins = {scratch.Read("fatbin")}}.Link();
    const auto image = ImageOf({Layer().File("/lib.so", library)});
    EXPECT_EQ(TargetsAt(*image, "/lib.so"), "sm_52 sm_86 sm_90a sm_100f sm_120 and PTX compute_120") << compression;
    const compat::Targets targets = compat::OfferedTargets(image->BinaryAt("/lib.so")->gpu_code());
    EXPECT_EQ(targets.back().ptx_isa, compat::Version(8, 8));
    EXPECT_EQ(targets.front().zstd, string_view(compression) == "size");
    const Strings listed = absl::StrSplit(
        MustRun({tool("cuobjdump"), "--list-elf", "--list-ptx", scratch.Path("fatbin")}), '\n', absl::SkipEmpty());
    ASSERT_EQ(listed.size(), targets.size());
    for (const compat::Target& target : targets) {
      // cuobjdump leaves out the "f".
      const std::string name =
          absl::StrCat(".sm_", target.sm, target.suffix == 'a' ? "a" : "", target.ptx ? ".ptx" : ".cubin");
      EXPECT_THAT(listed, ::testing::Contains(::testing::EndsWith(name)));
    }
  }
}

TEST(Scan, ReadsTheCacheThatLdconfigWrites) {
  const ScratchDirectory root;
  root.Write("opt/cuda/libcudart.so.12.1.55", Elf{.soname = "libcudart.so.12"}.Link());
  root.Write("opt/cuda/libother.so.1", Elf{.soname = "libother.so.1"}.Link());
  root.Write("etc/ld.so.conf", "/opt/cuda\n");
  MustRun({"unshare", "--map-root-user", "/sbin/ldconfig", "-r", root.Path()});
  const ImageProfile profile = image::ScanDirectory(root.Path()).value();
  ASSERT_EQ(profile.loader_cache_size(), 1);
  EXPECT_EQ(profile.loader_cache(0).path(), "libcudart.so.12");
  EXPECT_EQ(profile.loader_cache(0).target(), "/opt/cuda/libcudart.so.12.1.55");
}

TEST(Scan, AProfileKeepsNoCredential) {
  image::Content content = ContentOf({Layer().Python().File("/start.sh", "#!/bin/sh\nexport KEY=hunter2\n").Tar()});
  content.config.env = {"HF_TOKEN=hunter2", "PATH=/bin"};
  content.config.cmd = {"/start.sh", "--token", "hunter2", "--key=hunter2"};
  const ImageProfile profile = image::Scan(content, {}).value();
  EXPECT_THAT(ToStoredJson(profile), ::testing::Not(HasSubstr("hunter2")));
  EXPECT_THAT(profile.process().env(), ElementsAre("PATH=/bin"));
  EXPECT_EQ(profile.process().cmd(0), "/start.sh");
}

}  // namespace
}  // namespace cudagate::testing

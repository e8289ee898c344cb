// Images that are made to be slow to judge. Each of them would otherwise take from seconds to minutes.
#include "absl/strings/str_replace.h"

#include "tests/compat/verdicts.h"

namespace cudagate::testing {
namespace {

class EffortTest : public ::testing::Test {
 protected:
  // `path` and `needed` have a # for the number of each, and of the next.
  void AddMany(int count, string_view path, string_view needed = "", int targets = 1) {
    for (int number = 0; number < count; ++number) {
      Binary& binary = *profile.add_binaries();
      binary.set_path(absl::StrReplaceAll(path, {{"#", absl::StrCat(number)}}));
      binary.set_program(absl::StartsWith(path, "/bin/"));
      if (!needed.empty()) binary.add_needed(absl::StrReplaceAll(needed, {{"#", absl::StrCat(number + 1)}}));
      for (int sm = 30; sm < 30 + targets; ++sm)
        binary.mutable_gpu_code()->add_other()->set_name(absl::StrCat("sm_", sm));
      if (const size_t end = binary.path().find("-packages/"); end != std::string::npos)
        sites.insert(binary.path().substr(0, end) + "-packages");
    }
  }

  Verdict VerdictOnProfile() {
    profile.set_architecture("amd64");
    for (const std::string& site : std::exchange(sites, {})) profile.add_sites()->set_path(site);
    return VerdictOn(std::make_shared<compat::Image>(std::exchange(profile, {})), NodeOf("A100 535.104 cdi 1.19"));
  }

  void ExpectUnknown(const char* kind) {
    const Verdict verdict = VerdictOnProfile();
    EXPECT_EQ(verdict.verdict() + ": " + verdict.reason(), absl::StrCat("unknown: ", compat::kTooIntricate)) << kind;
  }

  ImageProfile profile;
  std::set<std::string> sites;
};

TEST_F(EffortTest, PastTheLimitAnImageIsUnknownWithTheReason) {
  AddMany(5000, "/bin/program#");
  ExpectUnknown("programs");
  AddMany(200, "/bin/program#", "", 250);
  ExpectUnknown("targets");
  AddMany(3000, "/bin/program#", "lib0.so");
  AddMany(3000, "/lib/lib#.so", "lib#.so");
  ExpectUnknown("a chain of libraries");
  AddMany(4000, "/#/site-packages/module/a.so");
  ExpectUnknown("sites");
  AddMany(5000, "/site-packages/module#/a.so");
  ExpectUnknown("packages");
  AddMany(200, "/bin/program#");
  AddMany(9000, "/#/libcuda.so.550.1", "", 0);
  profile.mutable_process()->add_cmd("sh");
  ExpectUnknown("compat libraries");
}

TEST_F(EffortTest, AnImageWithMoreCodeThanRealOnesIsStillJudged) {
  AddMany(200, "/bin/program#", "libcublas0.so", 12);
  AddMany(30, "/lib/libcublas#.so", "libcublas#.so", 12);
  AddMany(2000, "/site-packages/flashinfer/kernel#.so", "libcublas0.so", 6);
  AddMany(50, "/site-packages/module#/a.so", "libcublas0.so", 12);
  AddMany(2, "/#/libcuda.so.550.1", "", 0);
  profile.mutable_process()->add_cmd("sh");
  EXPECT_EQ(VerdictOnProfile().verdict(), "fails");
}

}  // namespace
}  // namespace cudagate::testing

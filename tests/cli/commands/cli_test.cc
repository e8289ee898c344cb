// The commands that need no cluster.
#include "tests/cli/program.h"
#include "tests/support/uploads.h"

namespace cudagate::testing {
namespace {

class CliTest : public ProgramTest {
 protected:
  Output CheckOn(const std::string& image, const std::string& gpu, const Strings& more = {}) const {
    Strings arguments = {"check", image, "--gpu", gpu, "--driver", "535.104.05"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return Cudagate(arguments);
  }

  std::string layout = blobs.WriteLayout(scratch, {{"1", manifest}});
};

TEST_F(CliTest, CheckGivesAVerdictAndItsExitStatus) {
  const Output runs = CheckOn(layout, "v100", {"--output", "json"});
  EXPECT_EQ(runs.status, 0);
  EXPECT_EQ(Json::parse(runs.text), Json::parse(R"({"verdict": "runs", "findings": []})"));

  const Output fails = CheckOn(layout + ":1", "A100", {"--output", "json"});
  EXPECT_EQ(fails.status, 1);
  const Json finding = Json::parse(fails.text)["findings"][0];
  EXPECT_EQ(finding["code"], "no-kernel-image");
  EXPECT_EQ(finding["severity"], "fails");
  EXPECT_THAT(StringAt(finding, "message"), HasSubstr("the node has NVIDIA A100 (sm_80)"));
  EXPECT_THAT(StringAt(finding, "fix"), HasSubstr("torch==1.11.0+cu113"));

  const Output warns = CheckOn(layout, "A100", {"--env", "A=b=c", "--", "sleep", "--help"});
  EXPECT_EQ(warns.status, 0);
  EXPECT_THAT(warns.text, ::testing::StartsWith("warns\n\nno-kernel-image (warns)\n"));

  const Output unknown = CheckOn(layout + ":2", "A100", {"--output", "json"});
  EXPECT_EQ(unknown.status, 3);
  EXPECT_EQ(Json::parse(unknown.text)["verdict"], "unknown");
  EXPECT_THAT(unknown.text, HasSubstr("It has: 1"));
}

TEST_F(CliTest, WrongUsageExitsWith2AndNamesTheFlag) {
  for (const Strings& flags : std::vector<Strings>{{"--brand", "amd"},
                                                   {"--runtime", "docker"},
                                                   {"--toolkit", "12.4"},
                                                   {"--platform", "windows/amd64"},
                                                   {"--env", "A"},
                                                   {"--output", "xml"}}) {
    const Output output = CheckOn(layout, "A100", flags);
    EXPECT_EQ(output.status, 2) << flags.front();
    EXPECT_THAT(output.text, HasSubstr(flags.front()));
  }
  EXPECT_EQ(CheckOn(layout, "A1000").status, 2);
  EXPECT_EQ(CheckOn("Not An Image", "A100").status, 2);
  EXPECT_EQ(Cudagate({"check", layout, "--gpu", "A100", "--driver", "12.2"}).status, 2);
  EXPECT_EQ(Cudagate({}).status, 2);
  EXPECT_THAT(CheckOn("localhost/job.yaml", "A100").text, HasSubstr("-f if it is a manifest"));
}

TEST_F(CliTest, ProbesThisMachineAndJudgesAgainstIt) {
  // This machine may have either kind of CPU, and the made-up programs are all for amd64.
  const Json arm = blobs.AddImage(Layer().Install({"1.6.0+cu101", "10.1", "sm_70"}), "arm64");
  layout = blobs.WriteLayout(scratch, {{"both", blobs.AddIndex({arm, manifest})}});
  scratch.Write("host/usr/lib64/libnvidia-ml.so.1", ReadFile(SIMULATED_NVML).value());
  const std::string host = "--host-root=" + scratch.Path("host");
  EXPECT_EQ(Cudagate({"probe", host}).status, 3);
  const Output without = Cudagate({"check", layout, host});
  EXPECT_EQ(without.status, 2);
  EXPECT_THAT(without.text, HasSubstr("give --gpu and --driver"));

  scratch.Write("host/usr/lib64/simulated-gpus", "driver 535.104.05 12.2\ngpu 7.0 2 Tesla V100\n");
  EXPECT_THAT(Cudagate({"probe", host}).text, HasSubstr("1 x Tesla V100, capability 7.0, brand tesla\n"));
  EXPECT_EQ(Json::parse(Cudagate({"probe", host, "-o", "json"}).text)["cudaVersion"], "12.2");
  EXPECT_EQ(Cudagate({"check", layout, host}).text, "runs\n");
  EXPECT_THAT(Cudagate({"check", layout, host, "--driver", "410.48"}).text,
              HasSubstr("this machine has driver 410.48"));
}

TEST_F(CliTest, ProbeShowsTheUsabilityOfEachGpu) {
  scratch.Write("host/usr/lib64/libnvidia-ml.so.1", ReadFile(SIMULATED_NVML).value());
  scratch.Write("host/usr/lib64/simulated-gpus", "driver 535.104.05 12.2\ngpu 7.0 2 V100\nprohibited 7.0 2 V100\n");
  const std::string host = "--host-root=" + scratch.Path("host");
  EXPECT_THAT(Cudagate({"probe", host}).text, HasSubstr("Whether CUDA can start is unknown"));
  scratch.Write("host/usr/lib64/libcuda.so.535.104.05", ReadFile(SIMULATED_CUDA).value());
  EXPECT_THAT(Cudagate({"probe", host}).text, HasSubstr("CUDA can start\nIt cannot on GPU 1: the compute mode is"));
  scratch.Write("host/usr/lib64/simulated-cuda", "* 802");
  const Output unusable = Cudagate({"probe", host, "-o", "json"});
  EXPECT_EQ(unusable.status, 1);
  EXPECT_EQ(Json::parse(unusable.text)["cudaUnusable"]["reason"], "FabricNotReady");
}

TEST_F(CliTest, ThePlatformChoosesAVariant) {
  const Json arm = blobs.AddImage(Layer().Python().Install({"2.6.0+cpu"}), "arm64");
  const Json index = blobs.AddIndex({arm, manifest});
  layout = blobs.WriteLayout(scratch, {{"both", index}, {"one", manifest}});
  EXPECT_EQ(CheckOn(layout + ":both", "V100", {"--platform", "linux/amd64"}).status, 0);
  EXPECT_THAT(CheckOn(layout + ":both", "V100", {"--platform", "linux/arm64/v8"}).text, HasSubstr("cpu-only-build"));
  EXPECT_THAT(CheckOn(layout + ":both", "V100", {"--platform", "linux/ppc64le"}).text, HasSubstr("wrong-platform"));
  EXPECT_EQ(CheckOn(layout, "V100").status, 3);
}

TEST_F(CliTest, InspectShowsTheBuildAndWhatEachGpuNeeds) {
  const Output text = Cudagate({"inspect", layout});
  EXPECT_THAT(text.text, HasSubstr("torch 1.6.0+cu101 (CUDA 10.1)\n"));
  EXPECT_THAT(text.text, HasSubstr("libtorch_cuda.so: sm_50 sm_60 sm_70 sm_75\n"));
  EXPECT_THAT(text.text, HasSubstr("V100       sm_70    418.39\n"));
  EXPECT_THAT(text.text, HasSubstr("A100       sm_80    none: no-kernel-image\n"));
  EXPECT_EQ(Json::parse(Cudagate({"inspect", layout, "--output", "json"}).text)["digest"], manifest["digest"]);
  EXPECT_EQ(Cudagate({"inspect", "oci:" + scratch.Path("absent")}).status, 3);
}

TEST_F(CliTest, ReadsDirectoriesAndDockerArchives) {
  MustRun({"umoci", "init", "--layout", scratch.Path("real")});
  MustRun({"umoci", "new", "--image", scratch.Path("real:1")});
  MustRun({"umoci", "raw", "add-layer", "--image", scratch.Path("real:1"), scratch.Write("layer.tar", volta.Tar())});
  MustRun(
      {"skopeo", "copy", "oci:" + scratch.Path("real:1"), "docker-archive:" + scratch.Path("saved.tar") + ":app:1"});
  MustRun({"gzip", "--keep", scratch.Path("saved.tar")});
  MustRun({"tar", "-xf", scratch.Path("layer.tar"), "--one-top-level=" + scratch.Path("rootfs")});
  for (const std::string& image :
       {"dir:" + scratch.Path("rootfs"), "dir:" + scratch.Path("rootfs/"),
        "docker-archive:" + scratch.Path("saved.tar"), "docker-archive:" + scratch.Path("saved.tar:app:1"),
        "docker-archive:" + scratch.Path("saved.tar.gz")}) {
    EXPECT_EQ(CheckOn(image, "A100").text, CheckOn(layout, "A100").text) << image;
  }
  EXPECT_THAT(CheckOn("docker-archive:" + scratch.Path("layer.tar"), "A100").text,
              HasSubstr("is it from `docker save`?"));
  EXPECT_EQ(CheckOn("dir:" + scratch.Path("absent"), "A100").status, 3);
}

TEST_F(CliTest, ReadsOciArchives) {
  MustRun({"umoci", "init", "--layout", scratch.Path("real")});
  MustRun({"umoci", "new", "--image", scratch.Path("real:1")});
  MustRun({"umoci", "raw", "add-layer", "--image", scratch.Path("real:1"), scratch.Write("layer.tar", volta.Tar())});
  const std::string archive = "oci-archive:" + scratch.Path("");
  // skopeo writes with podman's library, and buildx lists an image once for each name.
  MustRun({"skopeo", "copy", "oci:" + scratch.Path("real:1"), archive + "/podman.tar:localhost/app:1"});
  MustRun({"umoci", "tag", "--image", scratch.Path("real:1"), "latest"});
  MustRun({"tar", "-C", scratch.Path("real"), "-czf", scratch.Path("buildx.tar.gz"), "."});
  for (const char* name : {"/podman.tar", "/podman.tar:localhost/app:1", "/buildx.tar.gz", "/buildx.tar.gz:latest"})
    EXPECT_EQ(CheckOn(archive + name, "A100").text, CheckOn(layout, "A100").text) << name;
  EXPECT_THAT(CheckOn(archive + "/buildx.tar.gz:2", "A100").text, HasSubstr("oci-archive:FILE:TAG. It has: 1, latest"));
  EXPECT_THAT(CheckOn(archive + "/layer.tar", "A100").text, HasSubstr("use docker-archive:"));
  EXPECT_THAT(CheckOn("docker-archive:" + scratch.Path("podman.tar"), "A100").text, HasSubstr("try oci-archive:"));
}

TEST_F(CliTest, UsesDockersConfigAndItsHelpers) {
  const FakeRegistry server(blobs, manifest, [](const serve::Request& request) -> std::optional<serve::Response> {
    if (AuthorizationOf(request) == "Basic YWxpY2U6c2VzYW1l") return std::nullopt;
    return serve::Response{401, "", {{"WWW-Authenticate", "Basic"}}};
  });
  const auto status_with = [&](const std::string& config) {
    scratch.Write("config.json", config);
    return CheckOn(server.Image(), "V100").status;
  };
  scratch.Write("bin/docker-credential-test", "#!/bin/sh\n[ \"$1 $(cat)\" = 'get " + server.Host() +
                                                  R"(' ] && echo '{"Username": "alice", "Secret": "sesame"}')");
  const std::string inline_config = Dump({{"auths", {{server.Host(), {{"auth", "YWxpY2U6c2VzYW1l"}}}}}}, 2);
  EXPECT_EQ(status_with("{}"), 3);
  EXPECT_EQ(status_with(inline_config), 0);
  EXPECT_EQ(status_with("\xEF\xBB\xBF" + inline_config + "\r\n"), 0);
  EXPECT_EQ(status_with(R"({"credsStore": "test"})"), 0);
  EXPECT_EQ(status_with(Dump({{"credsStore", "absent"}, {"credHelpers", {{server.Host(), "test"}}}})), 0);
  EXPECT_EQ(status_with(R"({"credsStore": "absent"})"), 3);
  EXPECT_THAT(CheckOn(server.Image(), "V100").text, HasSubstr("docker-credential-absent"));
}

TEST_F(CliTest, AnImageInARegistryIsDownloadedOnce) {
  std::atomic<int> downloads = 0;
  const FakeRegistry server(blobs, manifest, [&](const serve::Request& request) {
    downloads += static_cast<int>(absl::StrContains(request.target, "/blobs/"));
    return std::nullopt;
  });
  const Output first = CheckOn(server.Image(), "A100");
  EXPECT_EQ(downloads.exchange(0), 2);  // The config and the layer.
  EXPECT_EQ(CheckOn(server.Image(), "A100", {"--plain-http", server.Host()}).text, first.text);
  EXPECT_THAT(Cudagate({"inspect", server.Image()}).text, HasSubstr("torch 1.6.0+cu101"));
  EXPECT_EQ(downloads, 0);
}

TEST_F(CliTest, AttachPushesTheProfileOfEachVariant) {
  const Json arm = blobs.AddImage(Layer().Python().Install({"2.6.0+cpu"}), "arm64");
  const Json index = blobs.AddIndex({arm, manifest});
  Uploads uploads;
  const FakeRegistry server(blobs, index, std::ref(uploads));
  Strings subjects;
  const Json printed = Json::parse(Cudagate({"attach", server.Image(), "-o", "json"}).text);
  for (const Json& one : ArrayAt(printed, "attached")) subjects.push_back(StringAt(one, "manifest"));
  EXPECT_THAT(subjects, ::testing::UnorderedElementsAre(StringAt(arm, "digest"), StringAt(manifest, "digest")));
  EXPECT_EQ(Cudagate({"attach", server.Image(), "--platform", "linux/arm64"}).text,
            "Attached the profile of linux/arm64 to " + StringAt(arm, "digest") + "\n");
  EXPECT_EQ(Cudagate({"attach", layout}).status, 2);
}

TEST_F(CliTest, AttachSaysThatThePushWasRefused) {
  const FakeRegistry server(blobs, manifest, [](const serve::Request& request) {
    return request.method == "POST" ? std::optional(serve::Response{403}) : std::nullopt;
  });
  const Output output = Cudagate({"attach", server.Image()});
  EXPECT_EQ(output.status, 3);
  EXPECT_THAT(output.text, ContainsRegex("pushing: .*access denied"));
}

TEST_F(CliTest, AnImageIsJudgedOnEverySavedClass) {
  const Output output = Cudagate({"check", layout, "--nodes", kSavedNodes});
  EXPECT_EQ(output.status, 0);
  EXPECT_THAT(output.text, ContainsRegex("V100 +A100\n[^ ]+ +main +runs +fails\n"));
  EXPECT_THAT(output.text, HasSubstr("it may also use 1 GPU node without cudagate labels"));
  EXPECT_THAT(Cudagate({"check", layout, "--nodes", kSavedNodes, "--", "sleep", "1"}).text,
              ContainsRegex("main +runs +warns\n"));
  const Output both = CheckOn(layout, "A100", {"--nodes", kSavedNodes});
  EXPECT_EQ(both.status, 2);
  EXPECT_THAT(both.text, HasSubstr("--gpu describes one node, and --nodes is for a cluster"));
}

TEST_F(CliTest, OpensTheFirstFormatOfSavedNodes) {
  const std::string table = Cudagate({"nodes", "--nodes", kSavedNodes}).text;
  EXPECT_THAT(table, ContainsRegex(
                         "8 x NVIDIA A100-SXM4-40GB +8.0 +535.104.05 +12.2 +up to [0-9.]+ +legacy 1.17.8 +amd64 +1\n"));
  EXPECT_THAT(table, ContainsRegex("\nnew-0 +cudagate's plugin has not run on it\n"));
  const std::string again = scratch.Write("again.json", Cudagate({"-o=json", "nodes", "--nodes", kSavedNodes}).text);
  EXPECT_EQ(Cudagate({"nodes", "--nodes", again}).text, table);

  const Output later = Cudagate({"nodes", "--nodes", scratch.Write("later.json", R"({"formatVersion": 2})")});
  EXPECT_EQ(later.status, 2);
  EXPECT_THAT(later.text, HasSubstr("needs a later release"));
  EXPECT_THAT(Cudagate({"nodes", "--nodes", scratch.Write("list.json", R"({"kind": "List"})")}).text,
              HasSubstr("not the output of"));
}

TEST_F(CliTest, OnlyATerminalGetsColour) {
  const std::string command = absl::StrCat(CUDAGATE_PROGRAM " check ", layout, " --nodes ", kSavedNodes);
  EXPECT_THAT(Run({"sh", "-c", command}).text, Not(HasSubstr("\033")));
  const Strings on_terminal = {"sh", "-c", "script -qec \"$0\" /dev/null </dev/null", command};
  EXPECT_THAT(Run(on_terminal).text, HasSubstr("\033[31mfails\033[0m"));
  environment = {"NO_COLOR=1"};
  EXPECT_THAT(Run(on_terminal).text, ::testing::AllOf(HasSubstr("fails"), Not(HasSubstr("\033[3"))));
}

TEST_F(CliTest, HelpAndCompletionFollowTheNameThatItIsRunBy) {
  EXPECT_THAT(Run({Alias("kubectl-cudagate"), "plan", "--help"}).text, HasSubstr("  kubectl cudagate plan --driver"));
  EXPECT_THAT(Cudagate({"plan", "--help"}).text, HasSubstr("  cudagate plan --driver"));
  EXPECT_EQ(Cudagate({"help", "plan"}).text, Cudagate({"plan", "--help"}).text);
  EXPECT_EQ(Cudagate({"version"}).text, CUDAGATE_VERSION "\n");
  const std::string hook = Alias("kubectl_complete-cudagate");
  EXPECT_EQ(Run({hook, "p"}).text, "plan\nprobe\n:4\n");
  EXPECT_EQ(Run({hook, "plan", "--sel"}).text, "--selector\n:4\n");
  EXPECT_EQ(Run({hook, "plan", "--gpu=B20"}).text, "B200\n:4\n");
  EXPECT_EQ(Run({hook, "check", "--require", ""}).text, "some\nall\n:4\n");
  EXPECT_EQ(Run({hook, "check", "--fail-on=l"}).text, "likely\n:4\n");
  EXPECT_EQ(Run({hook, "check", "-o", "s"}).text, "sarif\n:4\n");
  EXPECT_EQ(Run({hook, "recommend", "-o", "s"}).text, ":4\n");
  EXPECT_EQ(Run({hook, "check", "-f", ""}).text, ":0\n");
  const char* in_bash = R"(PATH=$0:$PATH; source <(cudagate completion bash)
      COMP_WORDS=(cudagate audit -A -o j); COMP_CWORD=4; _cudagate; echo "${COMPREPLY[@]}")";
  EXPECT_EQ(Run({"bash", "-c", in_bash, Alias("")}).text, "json\n");
}

}  // namespace
}  // namespace cudagate::testing

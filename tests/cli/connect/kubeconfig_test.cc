// Kubeconfigs that are merged or wrong. tests/sandbox has the credentials that work.
#include "tests/cli/program.h"

namespace cudagate::testing {
namespace {

using KubeconfigTest = ProgramTest;

TEST_F(KubeconfigTest, TheFirstFileOfAListWins) {
  const LoopbackServer api([](const serve::Request& /*request*/) { return serve::Response{200, "{}"}; });
  const std::string first = scratch.Write("first", R"(contexts:
- {name: a, context: {cluster: near, namespace: 007}}
clusters:
- {name: near, cluster: {server: ")" + api.Url() + "/\"}}");
  const std::string second = scratch.Write("second", R"(current-context: a
contexts:
- {name: a, context: {cluster: near, namespace: overridden}}
- {name: b, context: {cluster: near}}
clusters:
- {name: near, cluster: {server: "http://127.0.0.1:1"}})");
  environment = {
      absl::StrCat("KUBECONFIG=:", scratch.Path("absent"), ":", first, ":", scratch.Write("empty", ""), ":", second)};
  EXPECT_EQ(Cudagate({"audit"}).text, "0 GPU workloads in namespace 007\n");
  EXPECT_EQ(Cudagate({"audit", "--context=b"}).text, "0 GPU workloads in namespace default\n");
  EXPECT_EQ(Cudagate({"-n", "team", "audit"}).text, "0 GPU workloads in namespace team\n");
  EXPECT_EQ(Cudagate({"audit", "--kubeconfig", second}).status, 3);
  EXPECT_THAT(Cudagate({"audit", "--context", "c"}).text, HasSubstr("no context \"c\", only a, b"));
  EXPECT_THAT(Cudagate({"audit", "--kubeconfig", first}).text, HasSubstr("no current-context"));
  EXPECT_EQ(Cudagate({"__complete", "audit", "--context", ""}).text, "a\nb\n:4\n");
}

std::string ConfigWithUser(const std::string& fields) {
  return absl::StrCat(R"(current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: a, user: {)",
                      fields, "}}]");
}

TEST_F(KubeconfigTest, AFaultIsNamedWithoutTheCredential) {
  EXPECT_THAT(Cudagate({"nodes"}).text, HasSubstr("no kubeconfig with a context was found"));
  scratch.Write(".kube/fails", "#!/bin/sh\necho sesame; exit 7");
  for (const auto& [user, message] :
       std::map<std::string, std::string>{{"token: 'sesame", "config, line 4: a quote"},
                                          {"client-key-data: sesame!", "client-key-data is not base64"},
                                          {"client-key: absent.key", ".kube/absent.key: No such file"},
                                          {"token: sesame, as: somebody", "\"as\" is not supported"},
                                          {"exec: {command: ./fails, args: [sesame]}", "exited with status 7"},
                                          {"exec: {command: echo, args: [sesame]}", "printed no ExecCredential"}}) {
    scratch.Write(".kube/config", ConfigWithUser(user));
    const Output output = Cudagate({"nodes"});
    EXPECT_EQ(output.status, 2) << user;
    EXPECT_THAT(output.text, ::testing::AllOf(HasSubstr(message), Not(HasSubstr("sesame"))));
  }
}

TEST_F(KubeconfigTest, NamesAMissingProgramWithItsHint) {
  scratch.Write(".kube/config", ConfigWithUser("exec: {command: absent-plugin, installHint: Install it first.}"));
  const Output output = Cudagate({"nodes"});
  EXPECT_EQ(output.status, 2);
  EXPECT_THAT(output.text, ::testing::AllOf(HasSubstr("Install it first."), Not(HasSubstr("sesame"))));
}

TEST_F(KubeconfigTest, AnExecPluginCanPromptOnATerminal) {
  scratch.Write(
      ".kube/login",
      "#!/bin/sh\necho \"Visit the page, $KUBERNETES_EXEC_INFO\" >&2; read -r code; echo \"got $code.\" >&2; exit 1");
  scratch.Write(".kube/config", ConfigWithUser("exec: {command: ./login}"));
  const auto on_terminal = [&](const char* command) {
    return Run({"sh", "-c", "echo typed | script -qec \"$0\" /dev/null", command}).text;
  };
  EXPECT_THAT(on_terminal(CUDAGATE_PROGRAM " nodes"), ContainsRegex("Visit the page.*\"interactive\":true.*got typed"));
  EXPECT_THAT(on_terminal("echo piped | " CUDAGATE_PROGRAM " nodes"),
              ContainsRegex("Visit the page.*\"interactive\":false.*got \\."));
  EXPECT_THAT(Cudagate({"nodes"}).text, Not(HasSubstr("Visit")));
}

}  // namespace
}  // namespace cudagate::testing

#include "cli/docker_config.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/status.h"

namespace cudagate::cli {
namespace {

// The output of `PROGRAM get`, or none if it knows no such server. No shell is involved.
absl::StatusOr<std::optional<std::string>> AskHelper(std::string program, const std::string& server) {
  const int input = memfd_create("input", MFD_CLOEXEC);
  const int output = memfd_create("output", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup release = [&] {
    posix_spawn_file_actions_destroy(&actions);
    close(input);
    close(output);
  };
  if (pwrite(input, server.data(), server.size(), 0) < 0) return absl::ErrnoToStatus(errno, program);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  std::string verb = "get";
  const std::array<char*, 3> argv = {program.data(), verb.data(), nullptr};
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, argv.data(), environ); error != 0) {
    return absl::ErrnoToStatus(error, Quoted(program));
  }
  int status = 0;
  waitpid(child, &status, 0);
  ASSIGN_OR_RETURN(std::string answer, ReadFile(absl::StrCat("/proc/self/fd/", output)));
  if (status == 0) return answer;
  if (absl::StrContains(answer, "credentials not found")) return std::nullopt;
  return absl::UnavailableError(absl::StrCat(Quoted(program), " failed"));
}

std::string ConfigPath() {
  const auto variable = [](const char* name) { return absl::NullSafeStringView(std::getenv(name)); };
  if (!variable("DOCKER_CONFIG").empty()) return absl::StrCat(variable("DOCKER_CONFIG"), "/config.json");
  return absl::StrCat(variable("HOME"), "/.docker/config.json");
}

absl::StatusOr<std::vector<image::Credential>> CredentialsIn(const std::string& text,
                                                             const image::Reference& reference) {
  ASSIGN_OR_RETURN(const Json config, ParseJson(text));
  image::Keyring keyring;
  RETURN_IF_ERROR(keyring.Add(text));
  std::vector<image::Credential> credentials = keyring.For(reference);
  const std::string server =
      reference.registry == image::kDockerHub ? "https://index.docker.io/v1/" : reference.registry;
  std::string helper = StringAt(config, "credHelpers", server);
  if (helper.empty()) helper = StringAt(config, "credsStore");
  if (helper.empty()) return credentials;
  if (absl::StrContains(helper, '/')) return absl::InvalidArgumentError("a credential helper is a name, not a path");
  const absl::StatusOr<std::optional<std::string>> answer = AskHelper("docker-credential-" + helper, server);
  if (!answer.ok() && credentials.empty()) return answer.status();
  const Json entry = ParseJson(answer.value_or(std::nullopt).value_or("")).value_or(Json());
  const std::string& user = StringAt(entry, "Username");
  const std::string& secret = StringAt(entry, "Secret");
  if (secret.empty()) return credentials;
  credentials.insert(credentials.begin(),
                     user == "<token>" ? image::Credential{.identity_token = secret} : image::Credential{user, secret});
  return credentials;
}

}  // namespace

absl::StatusOr<std::vector<image::Credential>> UserCredentials(const image::Reference& reference) {
  const std::string path = ConfigPath();
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (absl::IsNotFound(text.status())) return std::vector<image::Credential>();
  if (!text.ok()) return text.status();
  absl::StatusOr<std::vector<image::Credential>> credentials = CredentialsIn(*text, reference);
  if (!credentials.ok()) return Within(path, credentials.status());
  return credentials;
}

}  // namespace cudagate::cli

#include "cli/images/docker_config.h"

#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "base/status.h"
#include "cli/connect/user.h"
#include "cli/report/output.h"

namespace cudagate::cli {
namespace {

// The output of `PROGRAM get`, or none if it knows no such server.
absl::StatusOr<std::optional<std::string>> AskHelper(const std::string& program, const std::string& server) {
  ASSIGN_OR_RETURN(const Exit exit, Execute({.argv = {program, "get"}, .input = server}));
  if (exit.status == 0) return exit.output;
  if (absl::StrContains(exit.output, "credentials not found")) return std::nullopt;
  return absl::UnavailableError(absl::StrCat(Quoted(program), " failed"));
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

std::vector<image::Credential> UserCredentials(const image::Reference& reference) {
  const std::string path = VariableOrHome("DOCKER_CONFIG", ".docker") + "/config.json";
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (absl::IsNotFound(text.status())) return {};
  const absl::StatusOr<std::vector<image::Credential>> credentials =
      text.ok() ? CredentialsIn(*text, reference) : text.status();
  if (credentials.ok()) return *credentials;
  Complain(Within("going on without credentials", text.ok() ? Within(path, credentials.status()) : text.status()));
  return {};
}

}  // namespace cudagate::cli

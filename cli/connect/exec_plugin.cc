#include "cli/connect/exec_plugin.h"

#include <unistd.h>

#include "absl/strings/escaping.h"
#include "base/process.h"
#include "cli/input/documents.h"

namespace cudagate::cli {
namespace {

Json ClusterInfo(const Json& cluster, const kube::Config& config) {
  Json info = {{"server", config.server}, {"insecure-skip-tls-verify", config.tls.insecure}};
  if (!config.tls.ca_pem.empty()) info["certificate-authority-data"] = absl::Base64Escape(config.tls.ca_pem);
  if (!config.tls.server_name.empty()) info["tls-server-name"] = config.tls.server_name;
  if (config.proxy) info["proxy-url"] = *config.proxy;
  for (const Json& extension : ArrayAt(cluster, "extensions")) {
    if (StringAt(extension, "name") == "client.authentication.k8s.io/exec") info["config"] = At(extension, "extension");
  }
  return info;
}

}  // namespace

absl::Status RunExecPlugin(const Json& exec, const Json& cluster, kube::Config& config) {
  const std::string plugin = "the exec plugin " + Quoted(StringAt(exec, "command"));
  const std::string& mode = StringAt(exec, "interactiveMode");
  Command command{.argv = AsStrings(At(exec, "args")), .interactive = mode != "Never" && isatty(STDIN_FILENO) != 0};
  // A login by device code prints its URL and waits, also where a manifest is piped in. A CI log gets none of it.
  command.shows_errors = command.interactive || isatty(STDERR_FILENO) != 0;
  if (mode == "Always" && !command.interactive) return absl::FailedPreconditionError(plugin + " needs a terminal");
  command.argv.insert(command.argv.begin(), StringAt(exec, "command"));
  for (const Json& variable : ArrayAt(exec, "env"))
    command.env[StringAt(variable, "name")] = StringAt(variable, "value");
  Json request = {{"apiVersion", At(exec, "apiVersion")},
                  {"kind", "ExecCredential"},
                  {"spec", {{"interactive", command.interactive}}}};
  if (IsTrue(At(exec, "provideClusterInfo"))) request["spec"]["cluster"] = ClusterInfo(cluster, config);
  command.env["KUBERNETES_EXEC_INFO"] = Dump(request);

  const absl::StatusOr<Exit> exit = Execute(command);
  if (!exit.ok()) {
    const std::string& hint = StringAt(exec, "installHint");
    return absl::UnavailableError(
        absl::StrCat("cannot run its exec plugin: ", exit.status().message(), hint.empty() ? "" : ". ", hint));
  }
  if (exit->status != 0)
    return absl::UnavailableError(absl::StrCat(plugin, " exited with status ", exit->status,
                                               command.shows_errors ? "" : ". `kubectl get nodes` shows its message"));
  const Json credential = At(ParseJson(exit->output).value_or(Json()), "status");
  config.token = StringAt(credential, "token");
  config.tls.certificate_pem = StringAt(credential, "clientCertificateData");
  config.tls.key_pem = StringAt(credential, "clientKeyData");
  if (config.token.empty() && config.tls.key_pem.empty())
    return absl::UnavailableError(plugin + " printed no ExecCredential with a token or a client certificate");
  return absl::OkStatus();
}

}  // namespace cudagate::cli

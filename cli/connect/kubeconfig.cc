#include "cli/connect/kubeconfig.h"

#include <filesystem>

#include "absl/strings/escaping.h"
#include "cli/connect/exec_plugin.h"
#include "cli/connect/user.h"
#include "cli/input/documents.h"

namespace cudagate::cli {
namespace {

// Paths count from the file that names them.
Json WithAbsolutePaths(Json entry, const std::filesystem::path& directory) {
  for (const char* key : {"certificate-authority", "client-certificate", "client-key", "tokenFile"}) {
    if (!StringAt(entry, key).empty()) entry[key] = (directory / StringAt(entry, key)).string();
  }
  if (const std::string command = StringAt(entry, "exec", "command"); absl::StrContains(command, '/'))
    entry["exec"]["command"] = (directory / command).string();
  return entry;
}

// From KEY-data, or else from the file that KEY names.
absl::StatusOr<std::string> PemOf(const Json& entry, const std::string& key) {
  const std::string& encoded = StringAt(entry, key + "-data");
  if (encoded.empty()) return StringAt(entry, key).empty() ? std::string() : ReadFile(StringAt(entry, key));
  std::string pem;
  if (!absl::Base64Unescape(encoded, &pem)) return absl::InvalidArgumentError(key + "-data is not base64");
  return pem;
}

absl::Status DescribeServer(const Json& cluster, kube::Config& config) {
  const string_view server = absl::StripSuffix(absl::StripAsciiWhitespace(StringAt(cluster, "server")), "/");
  if (server.empty()) return absl::InvalidArgumentError("it has no server");
  config.server = absl::StrCat(absl::StrContains(server, "://") ? "" : "https://", server);
  config.tls.server_name = StringAt(cluster, "tls-server-name");
  config.tls.insecure = IsTrue(At(cluster, "insecure-skip-tls-verify"));
  config.proxy = std::nullopt;
  if (!StringAt(cluster, "proxy-url").empty()) config.proxy = StringAt(cluster, "proxy-url");
  ASSIGN_OR_RETURN(config.tls.ca_pem, PemOf(cluster, "certificate-authority"));
  return absl::OkStatus();
}

absl::Status DescribeUser(const Json& user, const Json& cluster, kube::Config& config) {
  // Going on without them would act as somebody else than kubectl does.
  for (const char* key : {"as", "username", "auth-provider"}) {
    if (At(user, key).is_object() || !StringAt(user, key).empty())
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(key), " is not supported; use a token, a client certificate or an exec plugin"));
  }
  config.token = StringAt(user, "token");
  config.token_file = StringAt(user, "tokenFile");
  ASSIGN_OR_RETURN(config.tls.certificate_pem, PemOf(user, "client-certificate"));
  ASSIGN_OR_RETURN(config.tls.key_pem, PemOf(user, "client-key"));
  const bool has_credential = !config.token.empty() || !config.token_file.empty() || !config.tls.key_pem.empty();
  return has_credential || At(user, "exec").is_null() ? absl::OkStatus()
                                                      : RunExecPlugin(At(user, "exec"), cluster, config);
}

absl::StatusOr<Json> EntryNamed(const std::map<std::string, Json>& entries, string_view kind, const std::string& name) {
  if (const auto entry = entries.find(name); entry != entries.end()) return entry->second;
  const auto key = [](std::string* out, const auto& entry) { out->append(entry.first); };
  return absl::InvalidArgumentError(absl::StrCat("the kubeconfig has no ", kind, " ", Quoted(name),
                                                 entries.empty() ? "" : ", only ", absl::StrJoin(entries, ", ", key)));
}

absl::StatusOr<Connection> ServiceAccountConnection() {
  const absl::StatusOr<kube::Config> config = kube::Config::InCluster();
  if (!config.ok()) {
    return absl::InvalidArgumentError("no kubeconfig with a context was found: set KUBECONFIG, or give --kubeconfig");
  }
  const std::filesystem::path account = std::filesystem::path(config->token_file).parent_path();
  return Connection{*config, ReadFile(account / "namespace").value_or("default")};
}

}  // namespace

absl::StatusOr<Kubeconfig> Kubeconfig::Load(const std::string& path) {
  Strings paths = {path};
  if (path.empty()) {
    paths = absl::StrSplit(VariableOrHome("KUBECONFIG", ".kube/config"), ':');
    std::erase_if(paths, [](const std::string& listed) {
      std::error_code error;
      return !std::filesystem::exists(listed, error) && !error;
    });
  }
  Kubeconfig kubeconfig;
  for (const std::string& one : paths) RETURN_IF_ERROR(kubeconfig.Merge(one));
  return kubeconfig;
}

// The first file to define a name wins.
absl::Status Kubeconfig::Merge(const std::string& path) {
  ASSIGN_OR_RETURN(const std::vector<Document> documents, ReadDocuments(path));
  if (documents.empty()) return absl::OkStatus();
  const Json& file = documents.front().value;
  if (!file.is_object() || !IsOneOf(StringAt(file, "kind"), {"", "Config"}))
    return absl::InvalidArgumentError(PlaceIn(path, documents.front().line) + ": not a kubeconfig");
  const std::filesystem::path directory = std::filesystem::absolute(path).parent_path();
  for (const auto& [kind, entries] : {std::pair{"cluster", &clusters_}, {"user", &users_}, {"context", &contexts_}}) {
    for (const Json& named : ArrayAt(file, absl::StrCat(kind, "s")))
      entries->try_emplace(StringAt(named, "name"), WithAbsolutePaths(At(named, kind), directory));
  }
  if (current_context_.empty()) current_context_ = StringAt(file, "current-context");
  return absl::OkStatus();
}

Strings Kubeconfig::ContextNames() const {
  Strings names;
  for (const auto& [name, context] : contexts_) names.push_back(name);
  return names;
}

absl::StatusOr<Connection> Kubeconfig::Connect(const std::string& context) const {
  const std::string& name = context.empty() ? current_context_ : context;
  if (name.empty() && contexts_.empty()) return ServiceAccountConnection();
  if (name.empty()) return absl::InvalidArgumentError("the kubeconfig has no current-context: give --context");
  ASSIGN_OR_RETURN(const Json chosen, EntryNamed(contexts_, "context", name));
  const std::string& cluster_name = StringAt(chosen, "cluster");
  const std::string& user_name = StringAt(chosen, "user");
  Connection connection;
  if (!StringAt(chosen, "namespace").empty()) connection.name_space = StringAt(chosen, "namespace");
  ASSIGN_OR_RETURN(const Json cluster, EntryNamed(clusters_, "cluster", cluster_name));
  if (const absl::Status status = DescribeServer(cluster, connection.config); !status.ok())
    return AsUsageError(Within("the kubeconfig's cluster " + Quoted(cluster_name), status));
  // Like kubectl, send no credential without TLS.
  if (user_name.empty() || !absl::StartsWithIgnoreCase(connection.config.server, "https://")) return connection;
  ASSIGN_OR_RETURN(const Json user, EntryNamed(users_, "user", user_name));
  if (const absl::Status status = DescribeUser(user, cluster, connection.config); !status.ok())
    return AsUsageError(Within("the kubeconfig's user " + Quoted(user_name), status));
  return connection;
}

}  // namespace cudagate::cli

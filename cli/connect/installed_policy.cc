#include "cli/connect/installed_policy.h"

#include "cli/report/output.h"
#include "policy/flags.h"
#include "policy/fleet.h"

namespace cudagate::cli {
namespace {

// Of the flags for registries only --plain-http: the others name the webhook's own files and credentials.
void AddPolicyFlags(CLI::App& app, policy::Settings& settings) {
  policy::AddSettingsFlags(app, settings);
  app.add_option("--plain-http", settings.registries.access.plain_http);
  app.get_option("--namespace")->required(false);
  app.allow_extras();
}

Strings WebhookFlags(const kube::Client& client) {
  Strings flags;
  const auto read = [&](const Json& deployment) {
    for (const Json& container : ArrayAt(deployment, "spec", "template", "spec", "containers")) {
      if (flags.empty() && StringAt(container, "name") == "webhook") flags = AsStrings(At(container, "args"));
    }
  };
  const std::string ours = UrlEscape("app.kubernetes.io/name=cudagate,app.kubernetes.io/component=webhook");
  if (!client.List("/apis/apps/v1/deployments?labelSelector=" + ours, read).ok())
    Complain(absl::UnavailableError("cannot read the webhook's Deployment, so the default policy applies"));
  policy::Settings unused;
  CLI::App app;
  AddPolicyFlags(app, unused);
  std::erase_if(flags, [&](const std::string& flag) {
    return flag == "--fleet=auto" || !absl::StartsWith(flag, "--") ||
           app.get_option_no_throw(flag.substr(0, flag.find('='))) == nullptr;
  });
  return flags;
}

bool HasAutoscaler(const kube::Client& client, const Json::array_t& nodes, const policy::Settings& settings) {
  bool found = std::ranges::any_of(nodes, [](const Json& node) { return !policy::AutoscalerOn(node).empty(); });
  const auto note = [&](const Json& object) { found |= policy::AutoscalerSign::IsTrusted(object, settings); };
  for (const policy::AutoscalerSign& sign : policy::kAutoscalerSigns) client.List(sign.collection, note).IgnoreError();
  return found;
}

}  // namespace

Strings InstalledPolicy(const kube::Client& client, const Json::array_t& nodes) {
  Strings policy = WebhookFlags(client);
  const bool fleet_is_stated =
      std::ranges::any_of(policy, [](const std::string& flag) { return absl::StartsWith(flag, "--fleet="); });
  if (!fleet_is_stated && HasAutoscaler(client, nodes, SettingsOf(policy).value_or(policy::Settings())))
    policy.emplace_back("--fleet=elastic");
  const auto exempt_if_off = [&](const Json& name_space) {
    if (compat::ParseMode(StringAt(name_space, "metadata", "labels", compat::kModeKey)) == compat::Mode::kOff)
      policy.push_back("--exempt-namespace=" + StringAt(name_space, "metadata", "name"));
  };
  client.List("/api/v1/namespaces?labelSelector=" + UrlEscape(compat::kModeKey), exempt_if_off).IgnoreError();
  return policy;
}

absl::StatusOr<policy::Settings> SettingsOf(Strings policy) {
  policy::Settings settings;
  CLI::App app;
  AddPolicyFlags(app, settings);
  std::ranges::reverse(policy);  // As CLI11 takes them.
  try {
    app.parse(policy);
  } catch (const CLI::ParseError& error) {
    return absl::UnimplementedError(absl::StrCat("this release cannot read the cluster's policy: ", error.what()));
  }
  return settings;
}

}  // namespace cudagate::cli

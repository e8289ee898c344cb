#include "cli/policy.h"

#include "cli/output.h"
#include "webhook/flags.h"

namespace cudagate::cli {

Strings InstalledPolicy(const kube::Client& client) {
  Strings policy;
  const auto read_flags = [&](const Json& deployment) {
    for (const Json& container : ArrayAt(deployment, "spec", "template", "spec", "containers")) {
      if (policy.empty() && StringAt(container, "name") == "webhook") policy = AsStrings(At(container, "args"));
    }
  };
  const std::string ours = UrlEscape("app.kubernetes.io/name=cudagate,app.kubernetes.io/component=webhook");
  if (!client.List("/apis/apps/v1/deployments?labelSelector=" + ours, read_flags).ok())
    Complain(absl::UnavailableError("cannot read the webhook's Deployment, so the default policy applies"));
  std::erase_if(policy, [](const std::string& flag) { return absl::StartsWith(flag, "--tls-"); });

  const auto exempt_if_off = [&](const Json& name_space) {
    if (compat::ParseMode(StringAt(name_space, "metadata", "labels", compat::kModeKey)) == compat::Mode::kOff)
      policy.push_back("--exempt-namespace=" + StringAt(name_space, "metadata", "name"));
  };
  client.List("/api/v1/namespaces?labelSelector=" + UrlEscape(compat::kModeKey), exempt_if_off).IgnoreError();
  return policy;
}

absl::StatusOr<webhook::Settings> SettingsOf(Strings policy) {
  webhook::Settings settings;
  CLI::App app;
  webhook::AddSettingsFlags(app, settings);
  app.get_option("--namespace")->required(false);
  app.allow_extras();
  std::ranges::reverse(policy);  // As CLI11 takes them.
  try {
    app.parse(policy);
  } catch (const CLI::ParseError& error) {
    return absl::UnimplementedError(absl::StrCat("this release cannot read the cluster's policy: ", error.what()));
  }
  return settings;
}

}  // namespace cudagate::cli

// The flags for Settings.
#pragma once

#include "serve/flags.h"
#include "webhook/settings.h"

namespace cudagate::webhook {

inline void AddSettingsFlags(CLI::App& app, Settings& settings) {
  app.option_defaults()->always_capture_default();
  app.add_option("--namespace", settings.lease.name_space, "The namespace that cudagate runs in")->required();
  app.add_option("--lease", settings.lease.name, "The inspector's Lease");
  const auto set_mode = [&settings](const std::string& text) {
    settings.mode = compat::ParseMode(text).value_or(settings.mode);
  };
  app.add_option_function<std::string>("--mode", set_mode, "For namespaces without a cudagate.io/mode label")
      ->check(CLI::IsMember({"enforce", "warn", "off"}));
  app.add_option("--gpu-resource", settings.gpu_resources, "Resources that make a GPU pod; may end in *");
  app.add_option("--exempt-namespace", settings.exempt_namespaces, "Namespaces that are left alone");
  app.add_option("--plain-http", settings.plain_http_registries, "Registries that may be read without TLS");
  serve::AddDuration(app, "--max-hold", settings.max_hold, "How long a pod may wait for its image to be read");
}

}  // namespace cudagate::webhook

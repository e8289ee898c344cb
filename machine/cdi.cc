#include "machine/cdi.h"

#include <yaml-cpp/yaml.h>

#include "base/paths.h"

namespace cudagate::machine {
namespace {

// `holder` is a whole spec or one of its devices.
bool HasCompatHook(YAML::Node holder) {
  for (YAML::Node hook : holder["containerEdits"]["hooks"]) {
    if (Contains(hook["args"].as<Strings>(Strings()), "enable-cuda-compat")) return true;
  }
  return false;
}

// The text may be JSON, which is YAML too.
std::optional<CdiSpec> ParseSpec(const std::string& text, const std::string& kind) {
  try {
    YAML::Node spec = YAML::Load(text);
    if (spec["kind"].as<std::string>("") != kind) return std::nullopt;
    CdiSpec parsed{HasCompatHook(spec)};
    for (const YAML::Node& device : spec["devices"]) parsed.enables_compat |= HasCompatHook(device);
    return parsed;
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<CdiSpec> CdiSpecs(const HostFiles& host, const std::string& kind) {
  std::vector<CdiSpec> specs;
  for (const char* directory : {"/etc/cdi", "/run/cdi"}) {
    for (const std::string& name : host.List(directory)) {
      if (!absl::EndsWith(name, ".json") && !absl::EndsWith(name, ".yaml")) continue;
      if (const auto spec = ParseSpec(host.Read(JoinPath(directory, name)).value_or(""), kind)) specs.push_back(*spec);
    }
  }
  return specs;
}

}  // namespace cudagate::machine

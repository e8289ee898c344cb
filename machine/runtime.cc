#include "machine/runtime.h"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "compat/facts/version.h"
#include "machine/cdi.h"

namespace cudagate::machine {
namespace {

constexpr char kOperatorToolkit[] = "/usr/local/nvidia/toolkit";

struct Toolkit {
  std::optional<compat::Version> version;
  bool config_is_broken = false;
  std::string mode = "auto";
  std::string legacy_compat_mode;
  bool hook_disabled = false;
  bool jit_hook_disabled = false;
  bool mounts_allowed = false;
  bool ignores_requirements = false;
};

// libnvidia-container is released with the toolkit, and has its version in its file name.
std::optional<compat::Version> ToolkitVersionIn(const HostFiles& host, const Strings& directories) {
  std::vector<compat::Version> versions;
  for (const std::string& directory : directories) {
    for (const std::string& entry : host.List(directory)) {
      string_view name = entry;
      const auto version =
          absl::ConsumePrefix(&name, "libnvidia-container.so.") ? compat::Version::ParseStart(name) : std::nullopt;
      if (version && version->size() == 3) AppendNew(versions, *version);
    }
  }
  return versions.size() == 1 ? std::optional(versions.front()) : std::nullopt;
}

std::optional<Toolkit> FindToolkit(const HostFiles& host) {
  // The GPU Operator points the container runtime at its own copy.
  const bool by_operator = host.Has(absl::StrCat(kOperatorToolkit, "/nvidia-container-runtime"));
  const std::optional<std::string> text =
      host.Read(by_operator ? absl::StrCat(kOperatorToolkit, "/.config/nvidia-container-runtime/config.toml")
                            : "/etc/nvidia-container-runtime/config.toml");
  if (!by_operator && !text && !host.Has("/usr/bin/nvidia-container-runtime")) return std::nullopt;
  Toolkit toolkit{.version = ToolkitVersionIn(host, by_operator ? Strings{kOperatorToolkit} : LibraryDirectories("/"))};
  const toml::parse_result config = toml::parse(text.value_or(""));
  toolkit.config_is_broken = !config;
  if (!config) return toolkit;
  toolkit.mode = config["nvidia-container-runtime"]["mode"].value_or("auto");
  toolkit.legacy_compat_mode = config["nvidia-container-runtime"]["modes"]["legacy"]["cuda-compat-mode"].value_or("");
  toolkit.hook_disabled = config["features"]["disable-cuda-compat-lib-hook"].value_or(false);
  toolkit.mounts_allowed = config["features"]["allow-cuda-compat-libs-from-container"].value_or(false);
  toolkit.ignores_requirements = config["disable-require"].value_or(false);
  if (const toml::array* hooks =
          config["nvidia-container-runtime"]["modes"]["jit-cdi"]["nvcdi-disable-hooks"].as_array()) {
    for (const toml::node& hook : *hooks)
      toolkit.jit_hook_disabled |= IsOneOf(hook.value_or(std::string()), {"enable-cuda-compat", "all"});
  }
  return toolkit;
}

std::string RuntimeOf(const HostFiles& host, const std::optional<Toolkit>& toolkit, bool plugin_uses_cdi) {
  if (HasDraDriver(host).value_or(false)) return "cdi";
  if (!toolkit) {
    const std::optional<DriverFiles> driver = FindDriver(host);
    if (plugin_uses_cdi) return "cdi";
    return driver && driver->root == kGkeDriverRoot ? "plain" : "";
  }
  // CRI-O may call the legacy hook itself, whatever the mode.
  const bool bare_hook = host.Has("/usr/share/containers/oci/hooks.d/oci-nvidia-hook.json") ||
                         host.Has("/run/containers/oci/hooks.d/oci-nvidia-hook.json");
  std::string mode = toolkit->mode;
  if (mode == "auto" && toolkit->version) mode = *toolkit->version < compat::Version(1, 18) ? "legacy" : "cdi";
  if (toolkit->config_is_broken) return "";
  if (mode == "legacy") return plugin_uses_cdi ? "" : "legacy";
  return IsOneOf(mode, {"cdi", "jit-cdi"}) && !bare_hook ? "cdi" : "";
}

std::string CompatModeOf(const std::string& runtime, const Toolkit& toolkit, const std::vector<CdiSpec>& specs) {
  if (runtime == "cdi" && !specs.empty()) {
    if (std::ranges::none_of(specs, &CdiSpec::enables_compat)) return "disabled";
    return std::ranges::all_of(specs, &CdiSpec::enables_compat) ? "hook" : "mixed";
  }
  // The CDI modes never read features.disable-cuda-compat-lib-hook.
  if (runtime == "cdi") return toolkit.jit_hook_disabled && toolkit.version >= compat::Version(1, 20) ? "disabled" : "";
  const std::string& configured = toolkit.legacy_compat_mode;
  if (runtime != "legacy") {  // Switches that may or may not apply.
    const bool customised = toolkit.hook_disabled || toolkit.jit_hook_disabled || toolkit.mounts_allowed ||
                            !IsOneOf(configured, {"", "ldconfig"});
    return runtime.empty() && (customised || toolkit.config_is_broken || !specs.empty()) ? "mixed" : "";
  }
  if (toolkit.version && *toolkit.version >= compat::V("1.17.7")) {
    if (configured == "hook" && toolkit.hook_disabled) return "disabled";
    return configured == "ldconfig" ? "" : configured;
  }
  if (toolkit.mounts_allowed) return "mount";
  return toolkit.hook_disabled && toolkit.version > compat::V("1.17.4") ? "disabled" : "";
}

}  // namespace

void DescribeRuntime(const HostFiles& host, const RuntimeOverrides& overrides, NodeProfile& profile) {
  const std::optional<Toolkit> toolkit = FindToolkit(host);
  // NVIDIA's device plugin writes a spec of its own when it allocates by CDI.
  std::vector<CdiSpec> specs = CdiSpecs(host, "k8s.device-plugin.nvidia.com/gpu");
  profile.set_runtime(overrides.runtime.empty() ? RuntimeOf(host, toolkit, !specs.empty()) : overrides.runtime);
  if (profile.runtime() == "plain") return;
  profile.set_ignores_requirements(toolkit && toolkit->ignores_requirements);
  const bool by_static_spec = overrides.runtime == "cdi" || (toolkit && toolkit->mode == "cdi");
  if (specs.empty() && by_static_spec) specs = CdiSpecs(host, "nvidia.com/gpu");
  std::string version = toolkit && toolkit->version ? toolkit->version->ToString() : "";
  std::string mode = CompatModeOf(profile.runtime(), toolkit.value_or(Toolkit()), specs);
  // The DRA driver brings a toolkit of its own. Without a version, the judge tries each behaviour.
  if (mode == "mixed" || HasDraDriver(host).value_or(false)) version = mode = "";
  profile.set_toolkit_version(overrides.toolkit_version.empty() ? version : overrides.toolkit_version);
  profile.set_compat_mode(overrides.compat_mode.empty() ? mode : overrides.compat_mode);
}

}  // namespace cudagate::machine

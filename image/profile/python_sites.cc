// Finds the directories of Python packages, what is installed in them, and virtual environments.
#include "absl/strings/str_replace.h"
#include "base/paths.h"
#include "compat/facts/names.h"
#include "image/profile/inventory.h"

namespace cudagate::image {
namespace {

using Sites = std::map<std::string, Site>;

// The literal after `key` in "key = 'v'", "key: Optional[str] = 'v'" or "('key', 'v')", without its quotes.
std::optional<std::string> Literal(string_view source, string_view key) {
  std::optional<string_view> rest;
  for (string_view line : absl::StrSplit(source, '\n')) {
    if (!absl::ConsumePrefix(&line, key) || !StartsWithAny(line, {" ", "=", ":"}) || !absl::StrContains(line, '='))
      continue;
    rest = line.substr(line.find('=') + 1);
  }
  for (const string_view separator : {"',", "':"}) {
    const std::string marker = absl::StrCat("'", key, separator);
    if (const size_t at = source.find(marker); !rest && at != string_view::npos)
      rest = source.substr(at + marker.size());
  }
  if (!rest) return std::nullopt;
  const string_view value = absl::StripAsciiWhitespace(rest->substr(0, rest->find_first_of(",)}#\n")));
  return Shorten(absl::StrReplaceAll(value, {{"'", ""}, {"\"", ""}}), 64);
}

ModuleBuild TorchFamilyBuild(string_view module, string_view source) {
  const auto is_set = [&](string_view key) { return !IsOneOf(Literal(source, key).value_or(""), {"", "None"}); };
  ModuleBuild build;
  build.set_module(std::string(module));
  build.set_version(Literal(source, "__version__").value_or(""));
  if (module != "torch") return build;
  if (is_set("hip")) {
    build.set_backend("rocm");
  } else if (is_set("cuda")) {
    build.set_backend("cuda");
    build.set_cuda_version(Literal(source, "cuda").value_or(""));
  } else if (is_set("xpu")) {
    build.set_backend("xpu");
  } else if (Literal(source, "cuda")) {
    build.set_backend("cpu");
  }
  return build;
}

ModuleBuild TensorFlowBuild(string_view source) {
  ModuleBuild build;
  build.set_module("tensorflow");
  const std::optional<std::string> cuda = Literal(source, "is_cuda_build");
  if (cuda) build.set_backend(cuda == "True" ? "cuda" : "cpu");
  if (Literal(source, "is_rocm_build") == "True") build.set_backend("rocm");
  if (cuda == "True") build.set_cuda_version(Literal(source, "cuda_version").value_or(""));
  return build;
}

void AddBuilds(const Inventory& inventory, Sites& sites) {
  for (const auto& [path, facts] : inventory.files) {
    string_view module = path;
    if (facts->text.empty()) continue;
    if (absl::ConsumeSuffix(&module, "/version.py")) {
      *sites[std::string(DirName(module))].add_builds() = TorchFamilyBuild(BaseName(module), facts->text);
    } else if (absl::ConsumeSuffix(&module, "/python/platform/build_info.py") &&
               absl::StartsWith(BaseName(module), "tensorflow")) {
      *sites[std::string(DirName(module))].add_builds() = TensorFlowBuild(facts->text);
    }
  }
}

// The top-level modules that have kept binaries, by site.
std::map<std::string, std::set<std::string>> ModulesWithBinaries(const ImageProfile& profile) {
  std::map<std::string, std::set<std::string>> modules;
  for (const Binary& binary : profile.binaries()) {
    constexpr string_view kEnd = "-packages/";
    const size_t at = binary.path().find(kEnd.data());
    if (at == std::string::npos) continue;
    const size_t end = at + kEnd.size();
    modules[binary.path().substr(0, end - 1)].insert(compat::TopLevelModule(binary.path().substr(end)));
  }
  return modules;
}

void AddDistributions(const Inventory& inventory, const ImageProfile& profile, Sites& sites) {
  std::map<std::string, std::set<std::string>> modules = ModulesWithBinaries(profile);
  for (const auto& [site, names] : modules) sites[site];
  for (const std::string& path : inventory.package_metadata) {
    const std::string site(DirName(path));
    const Strings parts = absl::StrSplit(BaseName(path).substr(0, BaseName(path).rfind('.')), '-');
    const std::string name = absl::StrReplaceAll(absl::AsciiStrToLower(parts.front()), {{".", "_"}});
    const compat::Stack stack = compat::StackOf(name);
    if (stack == compat::Stack::kSupport || (stack == compat::Stack::kOther && !modules[site].contains(name))) continue;
    Distribution& distribution = *sites[site].add_distributions();
    distribution.set_name(name);
    distribution.set_version(parts.size() > 1 ? parts[1] : "");
    for (const char* file : {"/METADATA", "/requires.txt"}) {
      const auto metadata = inventory.files.find(path + file);
      if (metadata != inventory.files.end() && metadata->second->requires_torch) distribution.set_requires_torch(true);
    }
  }
}

void AddExtraPaths(const Inventory& inventory, Sites& sites) {
  for (const auto& [path, facts] : inventory.files) {
    if (!absl::EndsWith(path, ".pth")) continue;
    // A line is a path, or code such as: import site; site.addsitedir("PATH")
    for (const string_view line : absl::StrSplit(facts->text, absl::ByAnyChar("\n\"'"), absl::SkipWhitespace())) {
      const auto found = inventory.tree.Find(JoinPath(DirName(path), absl::StripAsciiWhitespace(line)));
      if (found && found->path != DirName(path) && sites.contains(found->path))
        sites[std::string(DirName(path))].add_extra_paths(found->path);
    }
  }
}

void AddVirtualEnvironments(const Inventory& inventory, ImageProfile& profile) {
  for (const auto& [path, facts] : inventory.files) {
    if (BaseName(path) != "pyvenv.cfg") continue;
    VirtualEnvironment& venv = *profile.add_virtual_environments();
    venv.set_prefix(std::string(DirName(path)));
    for (const string_view line : absl::StrSplit(facts->text, '\n')) {
      const std::pair<string_view, string_view> setting = absl::StrSplit(line, absl::MaxSplits('=', 1));
      const string_view key = absl::StripAsciiWhitespace(setting.first);
      const string_view value = absl::StripAsciiWhitespace(setting.second);
      if (key == "home") venv.set_home(std::string(value));
      if (key == "include-system-site-packages") venv.set_system_site_packages(absl::EqualsIgnoreCase(value, "true"));
    }
  }
}

}  // namespace

void AddPythonSites(const Inventory& inventory, ImageProfile& profile) {
  Sites sites;
  AddBuilds(inventory, sites);
  AddDistributions(inventory, profile, sites);
  AddExtraPaths(inventory, sites);
  for (auto& [path, site] : sites) {
    site.set_path(path);
    *profile.add_sites() = std::move(site);
  }
  AddVirtualEnvironments(inventory, profile);
}

}  // namespace cudagate::image

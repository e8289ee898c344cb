// Finds the directories of Python packages, what is installed in them, and virtual environments.
#include "absl/strings/str_replace.h"
#include "base/paths.h"
#include "compat/facts/names.h"
#include "image/profile/distributions.h"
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

ModuleBuild ReadBuild(const compat::BuildStatement& statement, string_view source) {
  const compat::BuildFile& file = *statement.file;
  const auto literal = [&](string_view key) { return key.empty() ? std::nullopt : Literal(source, key); };
  const auto is_set = [&](string_view key) { return !IsOneOf(literal(key).value_or(""), {"", "None", "False"}); };
  const auto first_stated = [&](const std::vector<string_view>& keys) {
    const auto key = std::ranges::find_if(keys, is_set);
    return key == keys.end() ? "" : literal(*key).value_or("");
  };
  ModuleBuild build;
  build.set_module(std::string(statement.module));
  build.set_version(literal(file.version_key).value_or(""));
  if (is_set(file.rocm_key)) {
    build.set_backend("rocm");
  } else if (is_set(file.cuda_key)) {
    build.set_backend("cuda");
    build.set_cuda_version(first_stated(file.cuda_version_keys));
    build.set_cudnn_version(first_stated(file.cudnn_version_keys));
  } else if (is_set(file.xpu_key)) {
    build.set_backend("xpu");
  } else if (literal(file.cuda_key)) {
    build.set_backend("cpu");
  }
  return build;
}

void AddBuilds(const Inventory& inventory, Sites& sites) {
  for (const auto& [path, facts] : inventory.files) {
    const auto statement = facts->text.empty() ? std::nullopt : compat::AsBuildStatement(path);
    if (statement) *sites[std::string(statement->site)].add_builds() = ReadBuild(*statement, facts->text);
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
  for (auto& [path, distributions] : FindDistributions(inventory, profile))
    sites[path].mutable_distributions()->Add(distributions.begin(), distributions.end());
  AddExtraPaths(inventory, sites);
  for (auto& [path, site] : sites) {
    site.set_path(path);
    *profile.add_sites() = std::move(site);
  }
  AddVirtualEnvironments(inventory, profile);
}

}  // namespace cudagate::image

#include "image/profile/profile.h"

#include "base/paths.h"
#include "base/proto_json.h"
#include "compat/analysis/shell.h"
#include "compat/inputs/container.h"
#include "compat/inputs/image.h"
#include "image/profile/inventory.h"

namespace cudagate::image {
namespace {

using PathSet = std::set<std::string>;

bool IsRunnable(const FileFacts& facts) { return facts.script || (facts.elf && facts.elf->binary.program()); }

PathSet ListedFiles(const ImageProfile& profile) {
  PathSet paths;
  for (const Binary& binary : profile.binaries()) paths.insert(binary.path());
  for (const ScriptGroup& group : profile.scripts()) {
    for (const std::string& name : group.names()) paths.insert(JoinPath(group.directory(), name));
  }
  return paths;
}

// An unlisted program that has a listed one's name may come first on PATH.
void AddPlainPrograms(const Inventory& inventory, PathSet& listed, ImageProfile& profile) {
  std::set<string_view> names;
  for (const std::string& path : listed) names.insert(BaseName(path));
  for (const auto& [link, target] : inventory.links) {
    if (listed.contains(target)) names.insert(BaseName(link));
  }
  PathSet plain;
  const auto consider = [&](const std::string& path, const std::string& target) {
    const auto file = inventory.files.find(target);
    const bool runnable = file != inventory.files.end() && IsRunnable(*file->second);
    if (runnable && !listed.contains(target) && names.contains(BaseName(path))) plain.insert(target);
  };
  for (const auto& [path, facts] : inventory.files) consider(path, path);
  for (const auto& [link, target] : inventory.links) consider(link, target);
  for (const std::string& path : plain) profile.add_plain_programs(path);
  listed.merge(plain);
}

void AddLinks(const Inventory& inventory, PathSet wanted, ImageProfile& profile) {
  const auto want_with_parents = [&](string_view path) {
    for (; path.size() > 1; path = DirName(path)) wanted.emplace(path);
  };
  for (const std::string& path : PathSet(wanted)) want_with_parents(path);
  for (const Site& site : profile.sites()) want_with_parents(site.path());
  // A directory may matter only for the links in it, as a virtual environment's bin does.
  for (const auto& [link, target] : inventory.links) {
    if (wanted.contains(target)) want_with_parents(DirName(link));
  }
  for (const auto& [link, target] : inventory.links) {
    if (!wanted.contains(target)) continue;
    Link& stored = *profile.add_links();
    stored.set_path(link);
    stored.set_target(target);
  }
}

Process ProcessOf(const Inventory& inventory, const ImageConfig& config) {
  std::set<string_view> programs;
  for (const auto& [path, facts] : inventory.files) {
    if (IsRunnable(*facts)) programs.insert(BaseName(path));
    if (!facts->script || !facts->script->traits.installs_packages()) continue;
    // For `python -m`.
    for (const string_view module : absl::StrSplit(absl::StripSuffix(path, ".py"), '/', absl::SkipEmpty()))
      programs.insert(module);
  }
  for (const auto& [link, target] : inventory.links) programs.insert(BaseName(link));
  const auto redact = [&](const std::string& word) {
    return compat::RedactShell(word, [&](string_view part) {
      return programs.contains(BaseName(part)) || programs.contains(part.substr(0, part.find('.')));
    });
  };
  Process process;
  for (const std::string& word : config.entrypoint) process.add_entrypoint(redact(word));
  for (const std::string& word : config.cmd) process.add_cmd(redact(word));
  for (const std::string& variable : config.env) {
    if (compat::IsReadByRules(string_view(variable).substr(0, variable.find('=')))) process.add_env(variable);
  }
  process.set_working_dir(config.working_dir);
  process.set_user(config.user);
  return process;
}

}  // namespace

ImageProfile BuildProfile(const Tree& tree, const ImageConfig& config) {
  const Inventory inventory(tree);
  ImageProfile profile;
  profile.set_format_version(compat::kImageFormatVersion);
  profile.set_architecture(config.architecture);
  *profile.mutable_process() = ProcessOf(inventory, config);
  AddBinaries(inventory, profile);
  AddScripts(inventory, profile);
  AddPythonSites(inventory, profile);
  AddLoaderConfig(inventory, profile);
  PathSet listed = ListedFiles(profile);
  AddPlainPrograms(inventory, listed, profile);
  AddLinks(inventory, std::move(listed), profile);
  if (profile.architecture().empty()) {
    profile.set_architecture(profile.binary_architecture());
    profile.clear_binary_architecture();
  }
  MakePrintable(profile);
  return profile;
}

}  // namespace cudagate::image

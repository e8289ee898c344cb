// Lists the scripts that a command could start.
#include "base/paths.h"
#include "compat/facts/names.h"
#include "image/profile/python_imports.h"

namespace cudagate::image {
namespace {

// A script that is left out, or whose effects are, reads as one that could do anything. That never causes a rejection.
constexpr size_t kMostScripts = 2500;
constexpr size_t kMostBytesOfEffects = size_t{48} << 10;
constexpr size_t kLongestEffectsOfSystemScript = 256;

struct ListedScript {
  string_view path;
  ScriptTraits traits;
};

// The distribution's and the packages' own, of which there are hundreds.
bool IsSystemScript(string_view path) {
  if (StartsWithAny(path, {"/etc/profile", "/etc/bash.bashrc", "/etc/shinit", "/usr/local/bin/"}) ||
      absl::StrContains(path, "/activate.d/"))
    return false;
  return StartsWithAny(path, {"/bin/", "/sbin/", "/etc/", "/lib/", "/usr/bin/", "/usr/sbin/", "/usr/lib",
                              "/usr/local/lib/", "/usr/local/cuda"}) ||
         ContainsAny(path, {"/conda/", "conda3/", "/miniforge"});
}

bool IsNamedIn(const Process& process, string_view path) {
  const auto names_it = [&](const std::string& word) { return absl::StrContains(word, BaseName(path)); };
  return std::ranges::any_of(process.entrypoint(), names_it) || std::ranges::any_of(process.cmd(), names_it);
}

// Those that a command is most likely to start come first.
std::vector<ListedScript> ChooseScripts(const Inventory& inventory, const Process& process) {
  std::multimap<std::tuple<bool, bool, ptrdiff_t>, const decltype(inventory.files)::value_type*> ranked;
  for (const auto& file : inventory.files) {
    const auto& [path, facts] = file;
    if (!facts->script || compat::IsToolkitPath(path)) continue;
    const bool is_module = absl::EndsWith(path, ".py") && !facts->script->installs_packages();
    ranked.emplace(std::tuple(!IsNamedIn(process, path), is_module, std::ranges::count(path, '/')), &file);
  }
  std::vector<ListedScript> scripts;
  size_t room = kMostBytesOfEffects;
  for (const auto& [rank, file] : ranked) {
    if (scripts.size() == kMostScripts) break;
    ScriptTraits& traits = scripts.emplace_back(ListedScript{file->first, *file->second->script}).traits;
    const bool is_minor = IsSystemScript(file->first) && !IsNamedIn(process, file->first);
    if (traits.effects().size() > std::min(room, is_minor ? kLongestEffectsOfSystemScript : room))
      traits.clear_effects();
    room -= traits.effects().size();
  }
  return scripts;
}

}  // namespace

void AddScripts(const Inventory& inventory, ImageProfile& profile) {
  const std::map<string_view, PythonImports> imports = FollowApplicationImports(inventory, profile);
  std::map<std::pair<string_view, std::string>, ScriptGroup> groups;
  for (auto& [path, traits] : ChooseScripts(inventory, profile.process())) {
    traits.clear_imports();
    if (const auto followed = imports.find(path); followed != imports.end())
      *traits.mutable_imports() = followed->second;
    ScriptGroup& group = groups[{DirName(path), traits.SerializePartialAsString()}];
    group.set_directory(std::string(DirName(path)));
    group.add_names(std::string(BaseName(path)));
    *group.mutable_traits() = traits;
  }
  for (auto& [key, group] : groups) *profile.add_scripts() = std::move(group);
}

}  // namespace cudagate::image

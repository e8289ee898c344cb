// Lists the scripts that a command could start, each with the traits of those that it calls.
#include "base/paths.h"
#include "compat/facts/names.h"
#include "image/profile/inventory.h"

namespace cudagate::image {
namespace {

// A script that is left out reads as one that could do anything, which never causes a rejection.
constexpr size_t kMostScripts = 3000;

struct ListedScript {
  string_view path;
  const ScriptFacts* facts;
  ScriptTraits traits;
};

std::vector<ListedScript> ShallowestScripts(const Inventory& inventory) {
  std::vector<ListedScript> scripts;
  for (const auto& [path, facts] : inventory.files) {
    if (facts->script) scripts.push_back({path, &*facts->script, facts->script->traits});
  }
  std::ranges::stable_sort(scripts, {},
                           [](const ListedScript& script) { return std::ranges::count(script.path, '/'); });
  scripts.resize(std::min(scripts.size(), kMostScripts));
  return scripts;
}

void InheritFromCallees(const std::map<uint32_t, ScriptTraits>& by_name, ListedScript& script) {
  for (const auto& [name, is_script] : script.facts->mentions) {
    const auto callee = by_name.find(name);
    if (callee == by_name.end()) {
      if (is_script) script.traits.set_runs_outside_script(true);
      continue;
    }
    if (callee->second.installs_packages()) script.traits.set_installs_packages(true);
    if (callee->second.changes_library_path()) script.traits.set_changes_library_path(true);
    if (callee->second.runs_outside_script()) script.traits.set_runs_outside_script(true);
  }
}

// By base name, since paths in scripts are full of variables. Naming a directory of hooks calls all of them.
void InheritTraits(std::vector<ListedScript>& scripts) {
  std::map<uint32_t, ScriptTraits> by_name;
  for (int depth = 0; depth < 4; ++depth) {
    for (const ListedScript& script : scripts) {
      // Merging sets what is true. For conda or Ubuntu's ldconfig, the caller's arguments have told already.
      const string_view name = BaseName(script.path);
      if (!compat::IsLauncherName(name) && name != "ldconfig") by_name[ChecksumOfName(name)].MergeFrom(script.traits);
      if (absl::EndsWith(DirName(script.path), ".d"))
        by_name[ChecksumOfName(BaseName(DirName(script.path)))].MergeFrom(script.traits);
    }
    for (ListedScript& script : scripts) InheritFromCallees(by_name, script);
  }
}

}  // namespace

void AddScripts(const Inventory& inventory, ImageProfile& profile) {
  std::vector<ListedScript> scripts = ShallowestScripts(inventory);
  InheritTraits(scripts);
  std::map<std::pair<string_view, std::string>, ScriptGroup> groups;
  for (const ListedScript& script : scripts) {
    ScriptGroup& group = groups[{DirName(script.path), script.traits.SerializePartialAsString()}];
    group.set_directory(std::string(DirName(script.path)));
    group.add_names(std::string(BaseName(script.path)));
    *group.mutable_traits() = script.traits;
  }
  for (auto& [key, group] : groups) *profile.add_scripts() = std::move(group);
}

}  // namespace cudagate::image

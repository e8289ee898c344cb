#include "compat/analysis/rules/process_match.h"

#include <deque>

#include "base/paths.h"
#include "compat/analysis/python/packages.h"

namespace cudagate::compat {
namespace {

// None if the condition does not hold.
using Holding = std::optional<Doubt>;

constexpr Doubt kIfPackageIsUsed = Likely("if the container uses that package");

bool IsInRange(string_view version, const std::optional<Constraint>& range) {
  const std::optional<Version> read = Version::ParseStart(version);
  return !range || (read && range->Allows(*read));
}

// One sys.path that the process may have.
class PathMatcher {
 public:
  PathMatcher(const Start& start, PythonPath path) : start_(start), path_(std::move(path)) {}

  Holding MatchPackage(const Rule& rule, const Components& components) {
    const Package* package = start_.image.HasDistribution(rule.package) || FrameworkNamed(rule.package) != nullptr
                                 ? packages().Find(rule.package)
                                 : nullptr;
    Holding use = package == nullptr ? UseOfOther(rule) : UseOf(*package, rule, components);
    if (!use) return use;
    use->Add(path_.replaced);
    use->Add(start_.launch.preparation.replaced);
    use->Add(DoubtOfGap(std::max(start_.gap, path_.gap), start_.image, start_.container));
    use->Add(DoubtOfPythonPath(start_));
    const auto is_covered = [&](const Site* site) { return start_.container.HasVolumeOver(site->path()); };
    if (std::ranges::any_of(path_.sites, is_covered)) use->Add(kVolumeBringsBuild);
    if (start_.entry.hides_gpu) use->Add(kHiddenGpu);
    if (IsShadowed(rule.package)) use->Add(Likely("unless the application's own copy of the package differs"));
    return use;
  }

  void AddSignsOfImports(Strings& signs) const {
    if (start_.image.profile().signed_files().empty()) return;
    for (const Site* site : path_.sites) {
      for (const Strings* modules : {&start_.entry.modules, &start_.entry.other_modules}) {
        for (const std::string& module : *modules) {
          if (start_.effort.SpendOnLookups(8))
            std::ranges::move(start_.image.SignsAt(JoinPath(site->path(), module)), std::back_inserter(signs));
        }
      }
    }
  }

 private:
  const Packages& packages() { return packages_ ? *packages_ : packages_.emplace(start_, path_); }

  // A checkout beside the script or on PYTHONPATH comes before the installed release.
  bool IsShadowed(const std::string& package) const {
    Strings directories = start_.environment.Directories("PYTHONPATH");
    directories.push_back(start_.entry.directory);
    return std::ranges::any_of(directories, [&](const std::string& directory) {
      return start_.effort.SpendOnPath(directory) && start_.image.HasScriptBelow(JoinPath(directory, package));
    });
  }

  Holding UseOf(const Package& package, const Rule& rule, const Components& components) {
    const auto named = std::ranges::find(package.distributions, rule.package, &Distribution::name);
    const bool is_part = named != package.distributions.end() && package.name != rule.package;
    if (!IsInRange(is_part ? (*named)->version() : package.VersionText(), rule.package_versions)) return std::nullopt;
    const auto has_cuda = [&](const Component& one) {
      return one.package == package.name && !one.builds.empty() && one.builds.front().cuda_major_is_known &&
             rule.package_cudas->Allows(one.builds.front().cuda);
    };
    if (rule.package_cudas && std::ranges::none_of(components, has_cuda)) return std::nullopt;
    const PythonEntry& entry = start_.entry;
    const auto is_it = [&](const std::string& module) { return packages().Find(module) == &package; };
    if (std::ranges::any_of(entry.certain_modules, is_it)) return Doubt();
    bool imports_gpu_code = false;
    for (const std::string& module : entry.modules) {
      const Package* imported = packages().Find(module);
      if (imported != nullptr && packages().WithRequirements(*imported).contains(&package)) return kIfPackageIsUsed;
      imports_gpu_code |= imported != nullptr;
    }
    const bool may_import_any = !entry.imports_are_known || (entry.imports_others && !imports_gpu_code);
    return may_import_any ? Holding(kIfPackageIsUsed) : std::nullopt;
  }

  // A distribution that has nothing to do with the GPU, as far as its files show.
  Holding UseOfOther(const Rule& rule) const {
    const std::string start_of_line = rule.package + " ";
    for (const Site* site : path_.sites) {
      const auto& lines = site->other_distributions();
      // They are sorted, and a space comes before every character of a name.
      const auto line = std::ranges::lower_bound(lines, start_of_line);
      if (line == lines.end() || !absl::StartsWith(*line, start_of_line)) continue;
      Strings modules = absl::StrSplit(*line, ' ');
      if (!IsInRange(modules[1], rule.package_versions) || rule.package_cudas) return std::nullopt;
      modules.erase(modules.begin() + 1);
      const auto has_one = [&](const Strings& imported) {
        return std::ranges::find_first_of(imported, modules) != imported.end();
      };
      const PythonEntry& entry = start_.entry;
      if (has_one(entry.certain_modules) || has_one(entry.certain_other_modules)) return Doubt();
      const bool may_use = !entry.imports_are_known || has_one(entry.modules) || has_one(entry.other_modules);
      return may_use ? Holding(kIfPackageIsUsed) : std::nullopt;
    }
    return std::nullopt;
  }

  const Start& start_;
  const PythonPath path_;
  std::optional<Packages> packages_;
};

class ProcessMatcher {
 public:
  ProcessMatcher(const Start& start, const Components& components)
      : start_(start), components_(components), signs_(start.launch.signs) {
    if (start.launch.kind == Launch::Kind::kPython || start.launch.kind == Launch::Kind::kAnything) {
      for (PythonPath& path : PossiblePythonPaths(start)) {
        has_another_path_ |= path.is_another && std::max(start.gap, path.gap) != Gap::kNone;
        if (!path.is_another) paths_.emplace_back(start, std::move(path)).AddSignsOfImports(signs_);
      }
    }
    std::ranges::copy(start.entry.signs, std::back_inserter(signs_));
    std::ranges::copy(start.image.profile().signs(), std::back_inserter(signs_));
  }

  Holding Match(const Rule& rule) {
    Doubt doubt;
    if (rule.ReadsCommand()) {
      const auto match = std::ranges::find(start_.launch.matches, &rule, &CommandMatch::rule);
      if (match == start_.launch.matches.end()) return std::nullopt;
      if (!match->is_sure) doubt = Likely("unless a value that cannot be seen overrides that");
    }
    if (!std::ranges::all_of(rule.when().signs(), [&](const std::string& sign) { return Contains(signs_, sign); }))
      return std::nullopt;
    if (rule.when().has_library() && !LoadsLibrary(rule)) return std::nullopt;
    // Neither shows that the code in question runs.
    if (rule.when().has_library() || !rule.when().signs().empty()) doubt.Add(Likely(""));
    if (!rule.when().has_package()) return doubt;
    Holding use = MatchPackage(rule);
    if (use) use->Add(doubt);
    return use;
  }

 private:
  Holding MatchPackage(const Rule& rule) {
    Holding use;
    bool on_every_path = !has_another_path_;
    for (PathMatcher& path : paths_) {
      const Holding here = start_.effort.SpendOnLookups(4) ? path.MatchPackage(rule, components_) : std::nullopt;
      on_every_path &= here.has_value();
      if (here && !use) use.emplace();
      if (here && use) use->Add(*here);
    }
    if (use && !on_every_path) use->Add(Likely("unless it uses another Python environment"));
    return use;
  }

  bool LoadsLibrary(const Rule& rule) const {
    const auto is_named = [&](const Binary& file) {
      return !file.release().empty() && absl::StartsWith(BaseName(file.path()), rule.when().library().name());
    };
    const auto is_wanted = [&](const Binary* file) {
      return is_named(*file) && IsInRange(file->release(), rule.library_versions);
    };
    for (const Component& component : components_) {
      const bool counts = rule.when().has_package() ? component.package == rule.package
                                                    : component.role == Component::Role::kMain &&
                                                          component.unused.most != Certainty::kPossible;
      if (counts && std::ranges::any_of(component.libraries, is_wanted)) return true;
    }
    const auto& binaries = start_.image.profile().binaries();
    if (rule.when().program().empty() || !start_.effort.SpendOnLookups(binaries.size())) return false;
    // A program may open it by a name that its file does not show.
    return std::ranges::any_of(binaries, is_named) &&
           std::ranges::all_of(binaries, [&](const Binary& file) { return !is_named(file) || is_wanted(&file); });
  }

  const Start& start_;
  const Components& components_;
  Strings signs_;
  std::deque<PathMatcher> paths_;
  bool has_another_path_ = false;
};

}  // namespace

AppliedRules MatchProcess(const RuleSet& rules, const Start& start, const Components& components) {
  ProcessMatcher matcher(start, components);
  AppliedRules applied;
  for (const SharedRule& rule : rules.rules) {
    if (!rule->ReadsProcess()) continue;
    if (const Holding doubt = matcher.Match(*rule)) applied.push_back({rule.get(), *doubt});
  }
  return applied;
}

AppliedRules OfAllProcesses(const std::vector<AppliedRules>& by_process) {
  AppliedRules all;
  std::map<const Rule*, std::pair<size_t, size_t>> place_and_count;
  for (const AppliedRules& of_one : by_process) {
    for (const AppliedRule& applied : of_one) {
      auto& [place, count] = place_and_count.try_emplace(applied.rule, all.size(), 0).first->second;
      if (count++ == 0) all.push_back(applied);
      all[place].doubt.Add(applied.doubt);
    }
  }
  for (AppliedRule& applied : all) {
    if (place_and_count[applied.rule].second < by_process.size())
      applied.doubt.Add(Likely("unless the GPU is meant for another process that the command starts"));
  }
  return all;
}

}  // namespace cudagate::compat

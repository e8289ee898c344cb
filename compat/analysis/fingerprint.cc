// Each struct is taken apart whole, so that one that gains a member does not compile until it is weighed here.
#include "compat/analysis/fingerprint.h"

#include "compat/analysis/launch.h"
#include "compat/analysis/python/python_entry.h"

namespace cudagate::compat {
namespace {

template <typename Value>
std::optional<std::string> TextIfGiven(const std::optional<Value>& value) {
  return value ? std::optional(value->ToString()) : std::nullopt;
}

void AddRequests(const Requests& requests, Fingerprinter& print) {
  const auto& [cuda, driver, capability, torch, mode] = requests;
  print.Add(TextIfGiven(cuda), TextIfGiven(driver), TextIfGiven(capability), TextIfGiven(torch), mode);
}

void AddPreparation(const Preparation& preparation, Fingerprinter& print) {
  const auto& [replaced, library_path, any_environment, changes_user, runs_ldconfig, through_bash, written, gap] =
      preparation;
  print.Add(replaced.most, replaced.clause, library_path.most, library_path.clause, any_environment, changes_user,
            runs_ldconfig, through_bash, written, gap);
}

void AddEntry(const PythonEntry& entry, Fingerprinter& print) {
  // What is left out counts through the launches and their preparation.
  const auto& [script, directory, switches, is_on_a_volume, imports_are_known, modules, certain_modules, starts_package,
               imports_others, imports_own_files, other_modules, certain_other_modules, signs, path_edits, commands,
               hands_over, starts_programs, loads_libraries, redirects_imports, installs_packages,
               declares_dependencies, hides_gpu, gap, is_partly_unread] = entry;
  print.Add(script, directory, switches, is_on_a_volume, imports_are_known, modules, certain_modules, starts_package,
            imports_others, imports_own_files, starts_programs, loads_libraries, redirects_imports, hides_gpu, gap,
            other_modules, certain_other_modules, signs, path_edits.size());
  for (const auto& [added, is_first, is_certain, is_late, is_empty] : path_edits)
    print.Add(added, is_first, is_certain, is_late, is_empty);
}

void AddMatches(const std::vector<CommandMatch>& matches, Fingerprinter& print) {
  print.Add(matches.size());
  for (const auto& [rule, is_sure] : matches) print.Add(rule->id, is_sure);
}

void AddStartup(const Image& image, const Container& container, Fingerprinter& print) {
  Effort effort;
  const Environment at_start(image.profile().process(), container);
  const auto& [launches, may_start_nothing, idle_matches] = FindStartup(image, container, at_start, effort);
  at_start.AddTo(print);
  print.Add(effort.IsUsedUp(), may_start_nothing, launches.size());
  AddMatches(idle_matches, print);
  for (const auto& [kind, path, arguments, environment, preparation, entry, is_secondary, matches, signs] : launches) {
    print.Add(kind, path, is_secondary, signs);
    AddMatches(matches, print);
    environment.AddTo(print);
    AddPreparation(preparation, print);
    AddEntry(entry, print);
  }
}

}  // namespace

std::string FingerprintOfStartup(const ImageVariants& image, const Container& container) {
  // The name counts for nothing, and the next five count through the startup.
  const auto& [name, command, args, env, env_from, working_dir, mounts, run_as_user, requests, severities, rules,
               supposed_torch, was_cut, lacks_runtime_class, lent_libcuda] = container;
  Fingerprinter print;
  print.Add(command.empty() ? string_view() : command.front(), mounts, run_as_user, severities, rules->fingerprint,
            TextIfGiven(supposed_torch), lacks_runtime_class);
  print.Add(lent_libcuda ? lent_libcuda->SerializeAsString() : "");
  AddRequests(requests, print);
  const bool is_too_large = IsTooLarge(container);
  print.Add(is_too_large);
  for (const auto& [architecture, variant] : image.by_architecture) {
    if (variant && !is_too_large) AddStartup(*variant, container, print);
  }
  return print.Finish();
}

}  // namespace cudagate::compat

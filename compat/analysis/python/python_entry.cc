#include "compat/analysis/python/python_entry.h"

#include "absl/strings/str_replace.h"
#include "base/paths.h"
#include "compat/analysis/launch.h"
#include "compat/facts/names.h"
#include "compat/syntax/python/source.h"

namespace cudagate::compat {
namespace {

// An application often leaves installing to a module that it does not import in so many words.
bool InstallsNearby(const Image& image, const std::string& script) {
  const std::string directory = JoinPath(DirName(script), "");
  if (directory == "/" || absl::EndsWith(directory, "/bin/")) return false;
  const auto& scripts = image.scripts();
  for (auto other = scripts.lower_bound(directory); other != scripts.end() && absl::StartsWith(other->first, directory);
       ++other) {
    if (other->second->installs_packages() && absl::EndsWith(other->first, ".py") &&
        BaseName(other->first) != "setup.py")
      return true;
  }
  return false;
}

bool IsInstalled(const Image& image, const std::string& module) {
  return image.HasDistribution(module) || KindOfPackage(module) != KnownPackage::OTHER;
}

bool AsksForTheCpu(ArgumentSpan arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i] || !absl::StartsWith(*arguments[i], "--")) continue;
    const std::string next = i + 1 < arguments.size() ? arguments[i + 1].value_or("") : "";
    if (IsListed(*arguments[i], Names::CPU_OPTION) ||
        IsListed(absl::StrCat(*arguments[i], "=", next), Names::CPU_OPTION))
      return true;
  }
  return false;
}

class EntryReader {
 public:
  EntryReader(const Image& image, const std::string& working_dir, const CoverTest& is_covered)
      : image_(image), working_dir_(working_dir), is_covered_(is_covered), entry_{.directory = working_dir} {}

  PythonEntry Read(ArgumentSpan command) && {
    const Operand operand = OperandOfPython(command);
    entry_.switches = operand.switches;
    if (operand.kind == Operand::Kind::kStandardInput) {
      // `python -cCODE` is not taken apart.
      const auto has_code = [](const Argument& word) {
        return word && word->size() > 2 && ContainsAny(*word, {"c", "m"});
      };
      entry_.is_partly_unread = std::ranges::any_of(command.subspan(1), has_code);
    } else if (const Argument& target = command[operand.at]; !target) {
      entry_.is_partly_unread = operand.kind == Operand::Kind::kInlineCode;
      entry_.gap = Gap::kStep;
    } else if (operand.kind == Operand::Kind::kScript) {
      ReadScript(JoinPath(working_dir_, *target));
    } else if (operand.kind == Operand::Kind::kInlineCode) {
      ReadInlineCode(*target);
    } else {
      ReadModule(*target);
    }
    if (entry_.starts_package && !entry_.modules.empty() && IsScriptRunner(entry_.modules.front()))
      ReadScriptOfRunner(command.subspan(operand.at + 1));
    entry_.hides_gpu |= AsksForTheCpu(command);
    return std::move(entry_);
  }

 private:
  void ReadScript(const std::string& path) {
    std::string resolved = image_.Resolve(path);
    if (image_.ScriptAt(resolved + "/__main__.py") != nullptr) resolved = image_.Resolve(resolved + "/__main__.py");
    const ScriptTraits* script = image_.ScriptAt(resolved);
    entry_.directory = std::string(DirName(resolved));
    entry_.installs_packages |= (script != nullptr && script->installs_packages()) || InstallsNearby(image_, resolved);
    entry_.imports_are_known = entry_.starts_package = false;
    if (is_covered_(CleanPath(path))) {
      NoteOwnScript();
    } else if (script == nullptr || !script->has_imports()) {
      NoteUnlisted(resolved, script != nullptr || !absl::EndsWith(resolved, ".py"));
    } else {
      ReadImports(resolved, script->imports());
      // Its paths were worked out from where it lies, and __file__ is the link.
      if (resolved != CleanPath(path) && !(entry_.path_edits.empty() && entry_.commands.empty()))
        entry_.Widen(Gap::kStep);
    }
  }

  void NoteOwnScript() {
    entry_.is_on_a_volume = true;
    entry_.Widen(Gap::kOwnScript);
  }

  // A script that the scanner would have listed does not exist, so the container cannot run in any case.
  void NoteUnlisted(const std::string& path, bool is_of_another_kind) {
    if (is_of_another_kind || !MayBeStarted(path) || IsWithin(path, kUnknownDirectory)) entry_.Widen(Gap::kProgram);
    entry_.is_partly_unread |= image_.profile().omissions().python_scripts();
  }

  void ReadImports(const std::string& script, const PythonImports& imports) {
    entry_.script = script;
    entry_.imports_are_known = true;
    for (const std::string& module : imports.modules()) AppendNew(entry_.modules, module);
    for (const std::string& module : imports.certain_modules()) AppendNew(entry_.certain_modules, module);
    entry_.AddEffects(imports, working_dir_);
    const bool is_console_script = BaseName(entry_.directory) == "bin" && !absl::EndsWith(script, ".py");
    entry_.starts_package = is_console_script && imports.modules().size() <= 1 && entry_.commands.empty();
    entry_.imports_others |= is_console_script;
  }

  void ReadInlineCode(const std::string& code) {
    const PythonSource source = ReadPython(code);
    entry_.imports_are_known = true;
    entry_.installs_packages = source.installs_packages;
    entry_.AddEffects(source.effects, working_dir_);
    for (const Import& import : source.imports) {
      const std::string module = TopLevelModule(import.module);
      if (IsPlainModule(module) || StartsPrograms(module)) continue;
      AppendNew(entry_.modules, module);
      if (import.unconditional) AppendNew(entry_.certain_modules, module);
      // It may be one of the application's files, and those are followed only from another file.
      if (!IsInstalled(image_, module)) entry_.Widen(Gap::kProgram);
    }
    for (PathEdit& edit : entry_.path_edits) edit.is_empty = image_.SiteAt(edit.directory) == nullptr;
  }

  void ReadModule(const std::string& module) {
    const std::string place = JoinPath(working_dir_, absl::StrReplaceAll(module, {{".", "/"}}));
    for (const std::string& path : {place + ".py", place + "/__main__.py"}) {
      if (image_.ScriptAt(path) == nullptr) continue;
      ReadScript(path);
      entry_.directory = working_dir_;
      for (string_view package = DirName(path); package.size() > working_dir_.size(); package = DirName(package))
        ReadInitFile(JoinPath(package, "__init__.py"));
      return;
    }
    const std::string top = TopLevelModule(module);
    if (!IsPlainModule(top) && !IsInstalled(image_, top) && is_covered_(working_dir_)) {
      NoteOwnScript();
      return;
    }
    entry_.imports_are_known = true;
    if (IsPlainModule(top)) return;
    entry_.modules = entry_.certain_modules = {top};
    entry_.starts_package = entry_.imports_others = true;
  }

  // It runs before a module of its package.
  void ReadInitFile(const std::string& path) {
    entry_.imports_others = true;
    const ScriptTraits* script = image_.ScriptAt(path);
    entry_.is_partly_unread |= script == nullptr && image_.profile().omissions().python_scripts();
    if (script == nullptr) return;
    for (PathEdit& edit : entry_.path_edits) edit.is_certain = false;
    entry_.installs_packages |= script->installs_packages();
    entry_.AddEffects(script->imports(), working_dir_);
  }

  void ReadScriptOfRunner(ArgumentSpan arguments) {
    const auto script =
        std::ranges::find_if(arguments, [](const Argument& word) { return absl::EndsWith(word.value_or(""), ".py"); });
    entry_.imports_are_known = entry_.starts_package = entry_.imports_others = false;
    const auto picks_a_program = [](const Argument& word) {
      return word && (IsOneOf(*word, {"--no-python", "--no_python"}) || IsPythonName(BaseName(*word)));
    };
    if (script == arguments.end() || std::any_of(arguments.begin(), script, picks_a_program))
      entry_.Widen(Gap::kProgram);
    if (script != arguments.end()) ReadScript(JoinPath(working_dir_, **script));
  }

  const Image& image_;
  const std::string& working_dir_;
  const CoverTest& is_covered_;
  PythonEntry entry_;
};

}  // namespace

void PythonEntry::AddEffects(const PythonImports& effects, const std::string& working_dir) {
  for (const AddedPath& added : effects.added_paths()) {
    path_edits.push_back({CleanPath(JoinPath(working_dir, added.directory())), added.is_first(), added.is_certain(),
                          added.is_late(), added.is_empty()});
  }
  for (const std::string& command : effects.commands()) AppendNew(commands, command);
  for (const std::string& module : effects.other_modules()) AppendNew(other_modules, module);
  for (const std::string& module : effects.certain_other_modules()) AppendNew(certain_other_modules, module);
  for (const std::string& sign : effects.signs()) AppendNew(signs, sign);
  // Its commands and its relative paths may then mean something else.
  const bool has_moved = effects.changes_surroundings();
  const auto is_relative = [](const AddedPath& added) { return !absl::StartsWith(added.directory(), "/"); };
  const bool redirects =
      effects.redirects_imports() || (has_moved && std::ranges::any_of(effects.added_paths(), is_relative));
  starts_programs |= effects.starts_programs() || (has_moved && !effects.commands().empty());
  hands_over |= effects.hands_over();
  imports_others |= effects.imports_others() || redirects || effects.is_partly_unread();
  imports_own_files |= effects.imports_own_files();
  loads_libraries |= effects.loads_libraries();
  redirects_imports |= redirects;
  installs_packages |= effects.imports_an_installer();
  declares_dependencies |= effects.declares_dependencies();
  hides_gpu |= effects.hides_gpu();
  is_partly_unread |= effects.is_partly_unread();
  if (redirects || loads_libraries) Widen(Gap::kStep);
  if (starts_programs) Widen(Gap::kProgram);
}

PythonEntry EntryOf(const Image& image, ArgumentSpan command, const std::string& working_dir,
                    const CoverTest& is_covered) {
  return EntryReader(image, working_dir, is_covered).Read(command);
}

}  // namespace cudagate::compat

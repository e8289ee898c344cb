#include "compat/analysis/launch.h"

#include <span>

#include "base/paths.h"
#include "compat/analysis/shell.h"
#include "compat/facts/names.h"

namespace cudagate::compat {
namespace {

using Argv = std::span<const std::string>;

// Stands for a word that depends on an unknown variable.
constexpr char kUnknownWord[] = "$(unknown)";

class LaunchFinder {
 public:
  LaunchFinder(const Image& image, const Container& container, Environment& environment)
      : image_(image), container_(container), environment_(environment) {}

  Launch Find() {
    const Strings argv = CommandLine();
    launch_.kind = argv.empty() ? Launch::Kind::kOpen : Start(argv);
    return launch_;
  }

 private:
  using enum Launch::Kind;

  Strings CommandLine() const {
    const Process& process = image_.profile().process();
    Strings argv;
    if (container_.command.empty()) {
      argv.assign(process.entrypoint().begin(), process.entrypoint().end());
      if (container_.args.empty()) argv.insert(argv.end(), process.cmd().begin(), process.cmd().end());
    }
    for (const Strings* words : {&container_.command, &container_.args}) {
      for (const std::string& word : *words) {
        // Longer text keeps its known parts; only a word that is nothing but a reference is unknown as a whole.
        argv.push_back(environment_.Expand(word).value_or(absl::StartsWith(word, "$(") ? kUnknownWord : word));
      }
    }
    return argv;
  }

  // Empty if the profile has no such program.
  std::string Locate(const std::string& word) const {
    const Strings directories =
        absl::StrContains(word, '/') ? Strings{environment_.working_dir()} : environment_.Directories("PATH");
    for (const std::string& directory : directories) {
      if (image_.HasProgramAt(JoinPath(directory, word))) return JoinPath(directory, word);
    }
    return "";
  }

  Launch::Kind Start(Argv argv) {
    if (argv.empty() || ++depth_ > 16) return kPlain;
    const std::string path = Locate(argv.front());
    const string_view name = BaseName(argv.front());
    if (IsShellName(name)) return StartShell(name, argv.subspan(1));
    launch_.changes_user |= IsOneOf(name, {"fixuid", "gosu", "setpriv", "su-exec"});
    if (IsWrapperName(name)) return StartWrapped(argv.subspan(1));
    if (IsLauncherName(name)) {
      Skim(absl::StrJoin(argv, " "));
      launch_.through_shell = true;  // Activating an environment runs its scripts.
      return kOpen;
    }
    if (const ScriptTraits* script = path.empty() ? nullptr : image_.ScriptAt(path)) {
      return container_.HasVolumeOver(image_.Resolve(path)) ? StartUnreadScript() : StartScript(path, *script, argv);
    }
    const Binary* binary = path.empty() ? nullptr : image_.BinaryAt(path);
    if (IsPythonName(binary != nullptr ? BaseName(binary->path()) : name)) return StartPython(path, argv.subspan(1));
    if (binary == nullptr) return absl::EndsWith(name, ".sh") ? StartUnreadScript() : kPlain;
    launch_.path = path;
    return kProgram;
  }

  // A wrapper's own options are not modelled: its command starts at the first word that names something known.
  Launch::Kind StartWrapped(Argv argv) {
    for (; !argv.empty(); argv = argv.subspan(1)) {
      const std::string& word = argv.front();
      const std::pair<std::string, std::string> assignment = absl::StrSplit(word, absl::MaxSplits('=', 1));
      const string_view name = BaseName(word);
      if (IsOneOf(assignment.first, {"-i", "--ignore-environment", "--unset"})) {
        launch_.changes_library_path = true;
      } else if (absl::StrContains(word, '=')) {
        environment_.Set(assignment.first, assignment.second);
      } else if (IsReadByRules(word)) {  // env -u NAME, or mpirun -x NAME
        environment_.Set(word, std::nullopt);
      } else if (IsShellName(name) || IsWrapperName(name) || IsLauncherName(name) || IsPythonName(name) ||
                 absl::EndsWith(name, ".sh") || !Locate(word).empty()) {
        break;
      }
    }
    return Start(argv);
  }

  Launch::Kind StartUnreadScript() {
    launch_.through_shell = launch_.installs_packages = launch_.changes_library_path = true;
    return kOpen;
  }

  Launch::Kind StartScript(const std::string& path, const ScriptTraits& script, Argv argv) {
    const string_view interpreter = BaseName(script.interpreter());
    if (IsPythonName(interpreter)) {
      Strings arguments = {path};
      if (!script.interpreter_flag().empty()) arguments.insert(arguments.begin(), script.interpreter_flag());
      return StartPython(Locate(script.interpreter()), arguments);
    }
    return StartShellScript(interpreter, script, argv.subspan(1));
  }

  Launch::Kind StartShellScript(string_view shell, const ScriptTraits& script, Argv arguments) {
    launch_.through_shell = true;
    launch_.through_bash |= shell == "bash";
    Absorb(script);
    if (!script.runs_its_arguments() || arguments.empty() || absl::StartsWith(arguments.front(), "-")) {
      Skim(absl::StrJoin(arguments, " "));
      return kOpen;
    }
    // The script may have changed PATH, so its arguments only tell whether CUDA code is started at all.
    launch_.named_programs.emplace(BaseName(arguments.front()));
    return Start(arguments) == kPlain ? kPlain : kOpen;
  }

  Launch::Kind StartShell(string_view shell, Argv arguments) {
    launch_.through_shell = true;
    launch_.through_bash |= shell == "bash";
    bool inline_text = false;
    for (; !arguments.empty() && StartsWithAny(arguments.front(), {"-", "+"}); arguments = arguments.subspan(1)) {
      const std::string& flag = arguments.front();
      if (absl::StartsWith(flag, "--")) continue;
      inline_text |= absl::StrContains(flag, 'c');
      if (absl::EndsWith(flag, "o") && arguments.size() > 1) arguments = arguments.subspan(1);
    }
    if (arguments.empty()) return kOpen;
    if (arguments.front() == kUnknownWord) return StartUnreadScript();
    if (inline_text) return Skim(absl::StrJoin(arguments, " ")).only_idles ? kPlain : kOpen;
    const std::string beside = JoinPath(environment_.working_dir(), arguments.front());
    const std::string path = image_.ScriptAt(beside) != nullptr ? beside : Locate(arguments.front());
    const ScriptTraits* script = path.empty() ? nullptr : image_.ScriptAt(path);
    if (script == nullptr || container_.HasVolumeOver(image_.Resolve(path))) return StartUnreadScript();
    return StartShellScript(shell, *script, arguments.subspan(1));
  }

  Launch::Kind StartPython(const std::string& interpreter, Argv arguments) {
    launch_.path = interpreter;
    launch_.script_dir = environment_.working_dir();
    launch_.installs_packages |= ReadShell(absl::StrJoin(arguments, " ")).installs_packages;
    bool is_launcher = false;
    for (; !arguments.empty(); arguments = arguments.subspan(1)) {
      const std::string& word = arguments.front();
      if (!absl::StartsWith(word, "-")) {
        NotePythonScript(image_.Resolve(JoinPath(environment_.working_dir(), word)));
        break;
      }
      const bool only_switches = word.find_first_not_of("-BEIOPbqsu") == std::string::npos;
      launch_.python_ignores_environment |= only_switches && ContainsAny(word, {"E", "I"});
      launch_.python_skips_user_site |= only_switches && ContainsAny(word, {"s", "I"});
      if (word == "-m" && arguments.size() > 1) {
        is_launcher = IsLauncherName(arguments[1]);
        const std::string module = image_.Resolve(JoinPath(environment_.working_dir(), TopLevelModule(arguments[1])));
        NotePythonScript(module + "/__main__.py");
        NotePythonScript(module + ".py");
      }
      if (IsOneOf(word, {"-c", "-m"})) break;
      if (IsOneOf(word, {"-W", "-X"}) && arguments.size() > 1) arguments = arguments.subspan(1);
    }
    const bool known = !interpreter.empty() && image_.BinaryAt(interpreter) != nullptr;
    return known && !is_launcher ? kPython : kOpen;
  }

  // An application often leaves installing to a module beside its main script.
  void NotePythonScript(const std::string& path) {
    launch_.script_dir = std::string(DirName(path));
    const bool own_directory = launch_.script_dir != "/" && BaseName(launch_.script_dir) != "bin";
    for (const auto& [script_path, script] : image_.scripts()) {
      const bool beside = own_directory && IsWithin(script_path, launch_.script_dir) &&
                          absl::EndsWith(script_path, ".py") && BaseName(script_path) != "setup.py";
      if (beside || script_path == path) launch_.installs_packages |= script->installs_packages();
    }
  }

  void Absorb(const ScriptTraits& script) {
    launch_.installs_packages |=
        script.installs_packages() || (script.runs_outside_script() && !container_.mounts.empty());
    launch_.changes_library_path |= script.changes_library_path();
  }

  // Takes in what a command line does, and what the scripts that it names do.
  ShellEffects Skim(const std::string& text) {
    ShellEffects effects = ReadShell(text);
    launch_.installs_packages |= effects.installs_packages;
    launch_.changes_library_path |= effects.changes_library_path;
    std::set<string_view> unseen_scripts;
    for (const std::string& word : effects.words) {
      launch_.named_programs.emplace(BaseName(word));
      // An interpreter that the image lacks comes from a volume or a download.
      if (absl::StartsWith(word, "/") && IsPythonName(BaseName(word)) && !image_.HasProgramAt(word))
        StartUnreadScript();
      if (!absl::EndsWith(word, ".sh")) continue;
      unseen_scripts.insert(BaseName(word));
      if (absl::StartsWith(word, "/") && container_.HasVolumeOver(CleanPath(word))) StartUnreadScript();
    }
    // By base name, since the text may change directory.
    for (const auto& [path, script] : image_.scripts()) {
      const std::string name(BaseName(path));
      if (IsLauncherName(name) || !launch_.named_programs.contains(name)) continue;
      unseen_scripts.erase(name);
      Absorb(*script);
      if (absl::EndsWith(name, ".py")) NotePythonScript(path);
      if (container_.HasVolumeOver(path)) StartUnreadScript();
    }
    if (!unseen_scripts.empty()) StartUnreadScript();
    return effects;
  }

  const Image& image_;
  const Container& container_;
  Environment& environment_;
  Launch launch_;
  int depth_ = 0;
};

}  // namespace

Launch FindLaunch(const Image& image, const Container& container, Environment& environment) {
  return LaunchFinder(image, container, environment).Find();
}

}  // namespace cudagate::compat

#include "compat/analysis/shell.h"

#include "absl/strings/str_replace.h"
#include "base/paths.h"
#include "compat/facts/names.h"
#include "compat/inputs/container.h"

namespace cudagate::compat {
namespace {

// Quotes separate words like spaces do, so that a command inside a string is seen too.
constexpr string_view kBetweenWords = " \t\r\"',[]<>\\";
constexpr string_view kBetweenCommands = ";&|()`\n";

using Words = std::vector<string_view>;

bool IsPackageManager(string_view word) {
  const bool pip = absl::StartsWith(word, "pip") && word.find_first_not_of("0123456789.x", 3) == string_view::npos;
  return pip || IsOneOf(word, {"apt", "apt-get", "conda", "dnf", "hatch", "mamba", "micromamba", "pdm", "pipenv",
                               "pixi", "poetry", "setup.py", "uv", "yum"});
}

bool IsInstallVerb(string_view word) {
  return IsOneOf(word, {"add", "create", "develop", "install", "sync", "uninstall", "update", "upgrade"});
}

bool IsBuildTool(string_view word) { return IsOneOf(word, {"bazel", "cargo", "cmake", "make", "ninja", "nvcc"}); }

bool IsDownloader(string_view word) { return IsOneOf(word, {"aws", "curl", "gcloud", "git", "gsutil", "wget"}); }

bool IsKeyword(string_view word) {
  return IsOneOf(word, {"!", "{", "}", "do", "done", "elif", "else", "exec", "fi", "if", "then", "until", "while"});
}

bool IsIdleCommand(string_view word) {
  return IsOneOf(word, {":", "cat", "cd", "date", "echo", "exit", "false", "hostname", "ls", "nvidia-smi", "printenv",
                        "set", "sleep", "tail", "trap", "true", "wait"});
}

bool IsVariable(string_view word) { return word.size() > 1 && word.front() == '$'; }

bool IsArguments(string_view word) { return IsOneOf(word, {"$@", "${@}", "$*"}); }

// Setting or unsetting it counts; reading it, as NVIDIA's entrypoint does, does not.
bool TouchesLibraryPath(string_view word) {
  return StartsWithAny(word, {"LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_DISABLE_PTX_JIT", "CUDA_FORCE_PTX_JIT"}) ||
         ContainsAny(word, {"/compat", "ld.so.conf"}) || BaseName(word) == "ldconfig";
}

bool Installs(const Words& command) {
  const auto has = [&](string_view word) { return Contains(command, word); };
  bool managed = false;
  for (const string_view word : command) {
    if (managed && IsInstallVerb(word)) return true;
    const string_view name = BaseName(word);
    managed = managed || IsPackageManager(name) || IsVariable(word);
    // These bring the environment up to date before they run anything.
    if (name == "uvx" || (IsOneOf(name, {"uv", "pixi", "pipx", "hatch"}) && has("run") && !has("--no-sync")))
      return true;
  }
  const bool evaluates = command.front() == "eval" && command.size() > 1 && IsVariable(command[1]);
  return evaluates || IsBuildTool(BaseName(command.front()));
}

std::string WithoutComments(string_view text) {
  std::string code;
  for (const string_view line : absl::StrSplit(text, '\n')) {
    if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#")) absl::StrAppend(&code, line, "\n");
  }
  return code;
}

bool IsReadWord(string_view word) {
  const string_view name = BaseName(word);
  const bool flag = absl::StartsWith(word, "-") && (word.size() <= 3 || word == "--no-sync");
  return flag || IsPackageManager(name) || IsInstallVerb(word) || IsBuildTool(name) || IsDownloader(name) ||
         IsKeyword(word) || IsIdleCommand(name) || IsArguments(word) || IsShellName(name) || IsPythonName(name) ||
         IsWrapperName(name) || IsLauncherName(name) || IsOneOf(word, {".", "eval", "run", "source"}) ||
         absl::EndsWith(word, ".sh") || absl::EndsWith(word, ".py");
}

std::string RedactWord(string_view word, const std::function<bool(string_view)>& names_a_program) {
  if (absl::StartsWith(word, "#")) return "#";
  if (const size_t equals = word.find('='); equals != string_view::npos) {
    return IsReadByRules(word.substr(0, equals)) ? std::string(word) : "_=_";
  }
  if (absl::StrContains(word, ':') && word != ":") return absl::EndsWith(word, ".sh") ? "_.sh" : "_";
  if (word.empty() || IsReadByRules(word) || IsReadWord(word) || names_a_program(word)) return std::string(word);
  if (TouchesLibraryPath(word)) return "/compat";
  if (IsVariable(word)) return "$_";
  return absl::StartsWith(word, "-") ? "--_" : "_";
}

}  // namespace

ShellEffects ReadShell(string_view text) {
  const std::string code = absl::StrReplaceAll(WithoutComments(text), {{"\\\n", " "}, {"\\\r\n", " "}, {">&", ">"}});
  ShellEffects effects;
  bool downloads = false;
  bool runs_download = false;
  for (const string_view line : absl::StrSplit(code, absl::ByAnyChar(kBetweenCommands))) {
    Words command = absl::StrSplit(line, absl::ByAnyChar(kBetweenWords), absl::SkipEmpty());
    for (const string_view word : command) {
      effects.words.emplace(word);
      effects.changes_library_path |= TouchesLibraryPath(word) && !(word == "ldconfig" && Contains(command, "-p"));
      runs_download |= downloads && (absl::EndsWith(word, ".sh") || IsShellName(BaseName(word)));
    }
    command.erase(command.begin(), std::ranges::find_if(command, [](string_view word) {
                    return !IsKeyword(word) && !absl::StrContains(word, '=');
                  }));
    if (command.empty()) continue;
    downloads |= IsDownloader(BaseName(command.front()));
    effects.installs_packages |= Installs(command);
    // Only files that are named like scripts are read.
    effects.changes_library_path |= IsOneOf(command.front(), {".", "source"}) && command.size() > 1 &&
                                    !IsVariable(command[1]) && !absl::EndsWith(command[1], ".sh");
    effects.runs_its_arguments |= IsArguments(command.front());
    effects.only_idles &= IsIdleCommand(BaseName(command.front()));
  }
  effects.installs_packages |= runs_download;
  effects.only_idles &= !effects.words.empty();
  return effects;
}

bool PythonInstallsPackages(string_view text) {
  if (!ContainsAny(text, {"subprocess", "os.system", "pip.main"})) return false;
  // The command may be one string, or a list over several lines.
  const std::string words = absl::StrReplaceAll(text, {{"\n", " "}, {"#", " "}});
  const Words split = absl::StrSplit(words, absl::ByAnyChar(absl::StrCat(kBetweenWords, "()")), absl::SkipEmpty());
  return std::ranges::adjacent_find(split, [](string_view first, string_view second) {
           return (IsPackageManager(BaseName(first)) || first == "pip.main") && IsInstallVerb(second);
         }) != split.end();
}

std::string RedactShell(string_view text, const std::function<bool(string_view)>& names_a_program) {
  const std::string separators = absl::StrCat(kBetweenWords, kBetweenCommands);
  // A profile's strings are single lines.
  std::string code = absl::StrReplaceAll(WithoutComments(text), {{"\\\n", " "}, {"\n", ";"}});
  if (absl::EndsWith(code, ";")) code.pop_back();
  std::string redacted;
  for (string_view rest = code; !rest.empty();) {
    const size_t end = std::min(rest.find_first_of(separators), rest.size());
    absl::StrAppend(&redacted, RedactWord(rest.substr(0, end), names_a_program), rest.substr(end, 1));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return redacted;
}

}  // namespace cudagate::compat

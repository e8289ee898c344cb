// What the commands in a container's command line do, by name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"

namespace cudagate::compat {

// None is a word whose text is not known.
using Argument = std::optional<std::string>;
using Arguments = std::vector<Argument>;
using ArgumentSpan = std::span<const Argument>;

enum class CommandKind {
  kUtility,     // It starts nothing, and changes no code: sleep, mkdir.
  kFileTool,    // It may change the files that its arguments name: cp, curl.
  kUnpacker,    // The same, and those in the working directory: tar, git.
  kLoaderTool,  // ldconfig
  kShell,
  kPython,
  kWrapper,  // It runs the command in its arguments: env, tini, mpirun.
  kConda,
  kInstaller,  // Of Python packages. Some also run a command in an environment of their choice: pip, uv.
  kSystemInstaller,
  kBuildTool,
  kLauncher,  // It starts programs that its arguments do not show: jupyter.
  kOther,
};

// For a base name.
CommandKind KindOfCommand(string_view name);
inline bool IsPythonName(string_view name) { return KindOfCommand(name) == CommandKind::kPython; }
inline bool IsShellName(string_view name) { return KindOfCommand(name) == CommandKind::kShell; }

bool IsInstallVerb(string_view word);
bool ChangesUser(string_view wrapper);

// These take a whole command, and give a position in it, or its size if there is none.
// Where the command that a wrapper, or `conda run`, runs begins.
size_t WrappedCommandAt(ArgumentSpan command);

struct Operand {
  enum class Kind { kScript, kInlineCode, kModule, kStandardInput };

  Kind kind = Kind::kStandardInput;
  size_t at = 0;
  std::string switches;  // The one-letter options before it.
};

// What a shell or Python is told to run. An unknown word among the options is taken for a script.
Operand OperandOfShell(ArgumentSpan command);
Operand OperandOfPython(ArgumentSpan command);

}  // namespace cudagate::compat

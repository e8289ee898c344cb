// Skims shell text for what could change a verdict. It runs nothing, and errs towards "this may change things".
#pragma once

#include <functional>
#include <set>
#include <string>

#include "base/text.h"

namespace cudagate::compat {

struct ShellEffects {
  bool installs_packages = false;     // Or builds code, or downloads a script.
  bool changes_library_path = false;  // Or CUDA's JIT switches.
  bool runs_its_arguments = false;
  bool only_idles = true;  // Every command is sleep, echo or the like.
  std::set<std::string> words;
};

ShellEffects ReadShell(string_view text);

// Whether Python source starts a package manager.
bool PythonInstallsPackages(string_view text);

// Replaces each word that no rule reads with "_", keeping the text's effects. `names_a_program` marks words to keep.
std::string RedactShell(string_view text, const std::function<bool(string_view)>& names_a_program);

}  // namespace cudagate::compat

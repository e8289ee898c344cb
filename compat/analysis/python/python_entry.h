// What a Python command line starts, and what is known of its imports and of what else it does.
#pragma once

#include <functional>

#include "compat/analysis/gap.h"
#include "compat/facts/commands.h"

namespace cudagate::compat {

// A directory that Python code adds to sys.path. The members are those of AddedPath.
struct PathEdit {
  bool operator==(const PathEdit&) const = default;

  std::string directory;  // Absolute.
  bool is_first = false;
  bool is_certain = false;
  bool is_late = false;
  bool is_empty = false;
};

struct PythonEntry {
  // Adds what a file does, apart from its imports.
  void AddEffects(const PythonImports& effects, const std::string& working_dir);
  void Widen(Gap other) { gap = std::max(gap, other); }
  bool operator==(const PythonEntry&) const = default;

  std::string script;     // The image's script that is read, or empty.
  std::string directory;  // Where Python looks for modules first.
  std::string switches;   // Python's own, such as "I".
  bool is_on_a_volume = false;

  bool imports_are_known = false;
  Strings modules;              // The top-level ones that it imports.
  Strings certain_modules;      // Those that it imports on every run.
  bool starts_package = false;  // The one in `modules`, by its console script or by -m.
  bool imports_others = false;
  bool imports_own_files = false;
  Strings other_modules;  // These three are as in PythonImports.
  Strings certain_other_modules;
  Strings signs;

  std::vector<PathEdit> path_edits;
  Strings commands;              // As in PythonImports.
  bool hands_over = false;       // To one of those, before it imports a framework.
  bool starts_programs = false;  // Others than those.
  bool loads_libraries = false;
  bool redirects_imports = false;
  bool installs_packages = false;
  bool declares_dependencies = false;
  bool hides_gpu = false;  // Its code may, or an option tells it to use the CPU.

  Gap gap = Gap::kNone;
  bool is_partly_unread = false;  // Code of the image that may do anything.
};

// Whether a volume or an earlier command may have put another file at a path.
using CoverTest = std::function<bool(const std::string& path)>;

// `command` begins with the interpreter.
PythonEntry EntryOf(const Image& image, ArgumentSpan command, const std::string& working_dir,
                    const CoverTest& is_covered);

}  // namespace cudagate::compat

// What Python source imports, and what else it does that decides which code runs. Nothing is run.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "proto/image_profile.pb.h"

namespace cudagate::compat {

struct Import {
  // "torch.nn", or ".model" for a relative one. `from a import b` gives "a.b", since b may be a module.
  std::string module;
  bool unconditional = false;  // It is not inside a function, an `if` or a `try`, nor after an exit.

  bool operator==(const Import&) const = default;
};

struct PythonSource {
  // One that is past a limit marks the source as partly unread.
  void AddImport(Import import);

  std::vector<Import> imports;
  PythonImports effects;  // Without the modules, which only the whole image can tell.
  bool installs_packages = false;
};

// `path` is where the text lies in the image, if it is a file's.
PythonSource ReadPython(string_view text, string_view path = "");

// The imports alone, which is quicker.
std::vector<Import> ReadImports(string_view text);

// Source with the same imports and no fewer doubts, and nothing else of the text.
std::string ReducePython(string_view text);

}  // namespace cudagate::compat

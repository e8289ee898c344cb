// The Python frameworks that are known by name. The scanner and the judge learn all that is particular to one from
// its row in frameworks.cc.
#pragma once

#include <optional>
#include <vector>

#include "base/text.h"

namespace cudagate::compat {

// Each is a whole name, or the start of one followed by "*".
using NamePatterns = std::vector<string_view>;

bool MatchesAny(string_view name, const NamePatterns& patterns);

// A Python file of literals in which a package states its build. A key that is empty is not stated, and of several
// each is that of some releases.
struct BuildFile {
  string_view path;  // Below the package: "/version.py".
  string_view version_key;
  std::vector<string_view> cuda_version_keys;
  std::vector<string_view> cudnn_version_keys;
  // Each of these is "None" or "False" unless the build is for that backend.
  string_view cuda_key;
  string_view rocm_key;
  string_view xpu_key;
};

struct Framework {
  string_view module;      // The one that holds its code.
  NamePatterns names;      // Of its distributions and top-level modules, in lower case with underscores.
  NamePatterns libraries;  // Whatever links one of these extends it.
  // The files that importing it loads, in order. The first list with a match counts; without one, all its files do.
  std::vector<NamePatterns> imported_files;
  BuildFile build_file;

  // The distributions that show the backend, where no file states it. A number after "cuda" is CUDA's major version.
  NamePatterns cuda_distributions;
  NamePatterns rocm_distributions;
  NamePatterns cpu_distributions;

  string_view plugin;               // A library that is a whole backend. It finds these anywhere on sys.path.
  bool variants_overwrite = false;  // Its distributions install the same files, so only one can be whole.
  bool often_on_cpu = false;        // Other packages bring its CPU build for small jobs.
  bool compiles_kernels = false;    // At run time, for any GPU that its toolkit knows. It loads libraries as needed.

  // Its own error texts, where they differ from CUDA's.
  string_view cpu_only_error;
  string_view rocm_error;
  string_view old_driver_error;
  string_view cuda_install;  // How to replace a build for another device.
};

const std::vector<Framework>& Frameworks();

// For a distribution or a top-level module. Null if it belongs to none.
const Framework* FrameworkNamed(string_view name);

// It has rules of its own: its published wheels are known, and so are the checks of its companions.
const Framework& Torch();

bool IsFrameworkLibrary(string_view name);
// One of torch's own, and not an extension that is named alike, such as libtorch_xla.so.
bool IsTorchLibrary(string_view name);

// torchvision and torchaudio, which compare their CUDA with torch's when they are imported.
bool IsCompanion(string_view module);

struct BuildStatement {
  string_view site;
  string_view module;
  const BuildFile* file;
};

// None unless `path` is where a framework or a companion states its build. The result points into `path`.
std::optional<BuildStatement> AsBuildStatement(string_view path);

}  // namespace cudagate::compat

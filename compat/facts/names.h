// What libraries, programs and Python packages are, by name. The scanner uses it to decide what a profile keeps.
#pragma once

#include <optional>
#include <string>

#include "compat/facts/frameworks.h"
#include "compat/facts/version.h"

namespace cudagate::compat {

// libcuda and the others that come from the node.
bool IsDriverLibrary(string_view name);
// The toolkit's libraries, cuDNN, NCCL, TensorRT and the driver's.
bool IsNvidiaLibrary(string_view name);
// NVIDIA's, MAGMA and the like: others call them, and nobody asks for a GPU for their sake.
bool IsSupportLibrary(string_view name);
// One of several that a program picks among by itself.
bool IsBackendLibrary(string_view name);
// cuDNN's and nvJitLink's parts, whose sonames do not tell releases apart.
bool IsMixableLibrary(string_view name);
// The oldest CUDA that has this soname.
std::optional<Version> CudaOfSoname(string_view soname);

// Samples, profilers and benchmarks that come with CUDA images.
bool IsToolkitPath(string_view path);
// Where package managers keep downloads, which are not installed software.
bool IsPackageCache(string_view path);

bool IsPythonName(string_view program);
bool IsShellName(string_view program);
// Runs the command in its arguments: env, tini, mpirun.
bool IsWrapperName(string_view program);
// Chooses an environment or starts programs that its arguments do not show: conda, jupyter.
bool IsLauncherName(string_view program);

enum class PackageKind {
  kFramework,    // See frameworks.h.
  kExtension,    // Runs only beside a framework.
  kJitEngine,    // Uses the GPU without fatbins of its own.
  kOptionalJit,  // May do so, but mostly runs on the CPU.
  kSupport,
  kOther,
};

// For a distribution or a top-level module, in lower case with underscores.
PackageKind KindOfPackage(string_view name);

// "ctranslate2" for "ctranslate2.libs/x.so", a path below a site directory.
std::string TopLevelModule(string_view relative_path);

}  // namespace cudagate::compat

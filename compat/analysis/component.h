// A piece of software that may use the GPU, with everything about it that does not depend on the node.
#pragma once

#include <string>
#include <vector>

#include "compat/analysis/libcuda.h"
#include "compat/analysis/loader.h"
#include "compat/facts/findings.h"
#include "compat/facts/names.h"
#include "compat/facts/targets.h"
#include "compat/facts/torch_builds.h"

namespace cudagate::compat {

struct CodeFile {
  std::string path;  // Empty for a build that the pod only declares.
  Targets targets;
};

// Code that belongs together.
struct Build {
  Version cuda;  // A lower bound unless `cuda_major_is_known`.
  bool cuda_major_is_known = false;
  std::vector<CodeFile> files;
  bool files_load_on_demand = false;  // As in a Python package: then one that runs may be all that is used.

  // Takes in the CUDA that `binary` links, and its kernels if `with_code`.
  void Add(const Binary& binary, bool with_code);
};

// A finding about the installation. It is the same on every node, so its words are known beforehand.
struct InstallFinding {
  const FindingKind* kind = nullptr;
  std::string message;
  std::string fix;
  bool fatal = false;
};

struct Component {
  enum class Role {
    kMain,       // One of the alternatives: the container fails only if all of them do.
    kStandby,    // Might explain a GPU request that no main component does.
    kExtension,  // Its faults are warnings.
  };
  enum class Backend { kCuda, kCpu, kRocm, kXpu };

  bool IsTorch() const { return framework == &Torch(); }
  bool CompilesKernels() const { return framework != nullptr && framework->compiles_kernels; }

  std::string name;  // "torch 1.13.1+cu117"
  std::string path;
  std::string version;
  const Framework* framework = nullptr;
  Role role = Role::kMain;
  Backend backend = Backend::kCuda;
  std::vector<Build> builds;         // Several if the component picks one by itself.
  bool works_without_torch = false;  // An extension by its metadata only.
  bool has_pre_ampere_math = false;  // cuBLAS 10 or cuDNN 7, or older.
  LibcudaSearch libcuda;
  std::vector<InstallFinding> install_findings;

  // Each is empty, or the clause that says why a failure is not certain.
  std::string maybe_unused;
  std::string maybe_replaced;
};

// The search for libcuda by whichever of the loaded objects asks for it first.
LibcudaSearch SearchFrom(const Start& start, const Loader& loader);

// `binary` has kernels that count as a program's or package's own.
bool HasOwnCode(const Binary& binary);

// Whether the image has cuBLAS 10 or cuDNN 7, or older, or one of `binaries` needs it.
bool HasPreAmpereMath(const Image& image, const std::vector<const Binary*>& binaries);

// The component that a wheel's name stands for. It lacks a libcuda search.
Component DeclaredTorch(const TorchName& name, string_view architecture);

}  // namespace cudagate::compat

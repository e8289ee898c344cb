// How packages load their libraries, where their files do not show it. From their source and the real wheels.
#pragma once

#include <optional>

#include "compat/facts/frameworks.h"
#include "compat/facts/version.h"

namespace cudagate::compat {

// How a finding ends for a package that falls back.
inline constexpr char kOrFallsBack[] = ", or fall back to the CPU";

struct Habits {
  string_view package;

  // Files without which importing it fails, in the releases from `core_from` on.
  NamePatterns core;
  Version core_from;
  bool falls_back = false;  // Without its CUDA libraries it still imports, and uses the CPU or fails later.

  // The libraries that it opens by name, such as "cublas", in the releases from `opens_from` on.
  std::vector<string_view> opens;
  Version opens_from;
  NamePatterns opener;  // The file that calls dlopen, and so lends its search path. By default, that with most kernels.

  // The loader's search decides which libraries it finds. It does not look around for them.
  bool relies_on_loader = false;
  std::optional<Version> finds_wheels_from;     // The release from which it loads pip's nvidia/* by itself.
  std::optional<Version> searches_widely_from;  // The release from which it no longer relies on the loader.
  std::optional<Version> imports_torch_before;  // If torch is installed, whose libraries are then loaded.
  bool has_preload = false;                     // It has a function that loads pip's nvidia/*, for a program to call.

  bool checks_cudnn = false;  // It refuses an older cuDNN than it was built with.
  string_view skips_checks;   // A variable that turns its checks of versions off.
  Version oldest_runtime;     // Of the same major version, it refuses an older libcudart.

  bool needs_triton = false;
};

// Empty habits for a package that has no row.
const Habits& HabitsOf(string_view package);

}  // namespace cudagate::compat

// What a container's command starts.
#pragma once

#include <set>
#include <string>

#include "compat/inputs/container.h"
#include "compat/inputs/image.h"

namespace cudagate::compat {

struct Launch {
  enum class Kind {
    kPython,   // One known interpreter.
    kProgram,  // A program that links CUDA code.
    kOpen,     // A shell or launcher, which may start anything.
    kPlain,    // Nothing that is known to use CUDA.
  };

  Kind kind = Kind::kPlain;
  std::string path;        // Of the interpreter or program, as invoked.
  std::string script_dir;  // Where Python looks for modules first.
  bool python_ignores_environment = false;
  bool python_skips_user_site = false;

  bool changes_user = false;
  bool through_shell = false;
  bool through_bash = false;
  bool installs_packages = false;  // Or runs a script that cannot be read, and so might.
  bool changes_library_path = false;
  std::set<std::string> named_programs;  // The base names in a shell's command line.
};

// `env NAME=value ...` in the command changes `environment`.
Launch FindLaunch(const Image& image, const Container& container, Environment& environment);

}  // namespace cudagate::compat

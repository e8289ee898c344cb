// What a container's command starts.
#pragma once

#include <string>
#include <vector>

#include "compat/analysis/effort.h"
#include "compat/analysis/python/python_entry.h"
#include "compat/analysis/rules/command_match.h"
#include "compat/facts/commands.h"
#include "compat/facts/doubt.h"
#include "compat/inputs/container.h"
#include "compat/inputs/image.h"

namespace cudagate::compat {

// Stands for a working directory that is not known. No image has it.
inline constexpr char kUnknownDirectory[] = "/(unknown)";

inline constexpr Doubt kVolumeBringsBuild = Possible("unless a volume or a download brings another build");
inline constexpr Doubt kInstallsBuild = Possible("unless the container installs another build when it starts");
inline constexpr Doubt kUnreadCode = Likely("unless a script that could not be read changes that");
inline constexpr Doubt kHiddenGpu = Likely("unless the script or an option keeps it off the GPU");
inline constexpr Doubt kBehindLauncher = Likely("if the program that the container starts leads to it");

// What the command has done to the container before a process starts.
struct Preparation {
  // The graver of each.
  void Add(const Preparation& other);
  void Widen(Gap other) { gap = std::max(gap, other); }
  bool operator==(const Preparation&) const = default;

  Doubt replaced;                // Another build than the image's may be the one that runs.
  Doubt library_path;            // The loader may search elsewhere than can be seen.
  bool any_environment = false;  // Any of the image's Python environments may be active.
  bool changes_user = false;
  bool runs_ldconfig = false;
  bool through_bash = false;
  Strings written;  // Clean paths whose files may no longer be the image's.
  Gap gap = Gap::kNone;
};

// One process that may use the GPU.
struct Launch {
  enum class Kind {
    kPython,
    kProgram,   // It links CUDA code.
    kAnything,  // An interactive shell, a launcher or an unread script, which may start whatever the image has.
    kOpaque,    // A program of which nothing is known.
  };

  bool operator==(const Launch&) const = default;

  Kind kind = Kind::kOpaque;
  std::string path;     // Of the interpreter or program, as invoked. Empty if it is not known.
  Arguments arguments;  // Python's, from its own name on.
  Environment environment;
  Preparation preparation;
  PythonEntry entry;  // Unknown unless it is Python's.
  // Another process is more likely what the GPU is for: the one that started it, or the one that it hands over to.
  bool is_secondary = false;
  std::vector<CommandMatch> matches;
  Strings signs;  // Of its arguments and its program.
};

struct Startup {
  std::vector<Launch> launches;            // On any way through the command. Empty if it only idles.
  bool may_start_nothing = false;          // Although it could have started one of them.
  std::vector<CommandMatch> idle_matches;  // Of the utilities that it runs. Their failure may not be the command's.
};

// `environment` is the container's.
Startup FindStartup(const Image& image, const Container& container, const Environment& environment, Effort& effort);

}  // namespace cudagate::compat

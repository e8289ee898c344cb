// Reads the files that describe an installed Python distribution.
#pragma once

#include <string>

#include "base/text.h"

namespace cudagate::image {

// One Requires-Dist, as short text: "ray[cgraph]", "torch==2.8.0", or "cupy_cuda12x;cgraph" for one that only that
// extra brings.
struct RequirementLine {
  static RequirementLine Parse(string_view text);
  std::string ToString() const;

  std::string name;
  Strings extras;
  std::string versions;  // Only of torch and cuDNN.
  std::string only_with;
};

// From METADATA, or from an egg's requires.txt.
Strings ReadRequirements(string_view path, string_view text);

// The top-level modules, from RECORD or top_level.txt.
Strings ReadModules(string_view text);

}  // namespace cudagate::image

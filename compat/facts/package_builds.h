// Published builds of packages other than torch, for fixes.
#pragma once

#include <vector>

#include "compat/facts/frameworks.h"
#include "compat/facts/torch_builds.h"

namespace cudagate::compat {

struct PackageBuild {
  NamePatterns packages;
  string_view advice;  // How to get it.
  Version cuda;
  string_view targets;  // See TargetsOfList.
  Version compiler;     // The CUDA of the oldest run-time compiler that comes with it, if any does.
  PythonRange pythons;
};

// In the order in which to suggest them. They are for amd64. A package without any may still have builds.
std::vector<const PackageBuild*> BuildsOf(string_view package);

}  // namespace cudagate::compat

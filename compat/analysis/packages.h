// The components among the Python packages on one sys.path.
#pragma once

#include <vector>

#include "compat/analysis/component.h"
#include "compat/analysis/python.h"

namespace cudagate::compat {

std::vector<Component> PythonComponents(const Start& start, const PythonPath& path);

}  // namespace cudagate::compat

// The components among the Python packages on one sys.path.
#pragma once

#include <vector>

#include "compat/component.h"
#include "compat/python.h"

namespace cudagate::compat {

std::vector<Component> PythonComponents(const Start& start, const PythonPath& path);

}  // namespace cudagate::compat

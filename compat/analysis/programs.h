// The components outside Python: programs, and libraries that something may open.
#pragma once

#include <vector>

#include "compat/analysis/component.h"

namespace cudagate::compat {

// The program at `path` with the libraries that it links.
Component ProgramComponent(const Start& start, const std::string& path);

// Every program that a shell or a Python script might start for the sake of its GPU code.
std::vector<Component> OtherPrograms(const Start& start);

// Libraries with GPU code that none of `others` loads: backends that a program picks among, and plugins.
std::vector<Component> LooseLibraries(const Start& start, const std::vector<Component>& others);

}  // namespace cudagate::compat

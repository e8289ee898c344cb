// The parsers of foreign input, each behind its real entry point. A broken invariant throws.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "base/text.h"

namespace cudagate::testing {

struct FuzzTarget {
  void (*run)(const std::string& input);
  Strings (*seeds)();
};

inline void Require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

std::map<std::string, FuzzTarget> FuzzTargets();
// The part of them that reads images.
std::map<std::string, FuzzTarget> ImageFuzzTargets();

}  // namespace cudagate::testing

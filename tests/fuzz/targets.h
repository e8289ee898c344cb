// The parsers of foreign input, each behind its real entry point. A broken invariant throws.
#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace cudagate::testing {

struct FuzzTarget {
  void (*run)(const std::string& input);
  Strings (*seeds)();
};

const std::map<std::string, FuzzTarget>& FuzzTargets();

}  // namespace cudagate::testing

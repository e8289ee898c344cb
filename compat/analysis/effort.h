// Bounds the analysis of one container, which a crafted image could make take minutes.
#pragma once

#include <cstdint>
#include <string>

namespace cudagate::compat {

// It counts work rather than time, so that every replica gives the same verdict. A step takes a few nanoseconds.
class Effort {
 public:
  // These give false once it is used up. The analysis may then stop anywhere, since its result is dropped.
  bool Spend(size_t steps) {
    left_ -= static_cast<int64_t>(steps);
    return !IsUsedUp();
  }
  bool SpendOnPath(const std::string& path) { return Spend(kStepsOfALookup + path.size()); }
  bool SpendOnLookups(size_t count) { return Spend(kStepsOfALookup * count); }

  bool IsUsedUp() const { return left_ < 0; }

 private:
  static constexpr size_t kStepsOfALookup = 128;

  int64_t left_ = 200'000'000;  // The real torch 2.3.1 environment takes 300,000.
};

}  // namespace cudagate::compat

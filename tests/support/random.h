// Seeded choices for property tests: every run, on every machine, tries the same inputs.
#pragma once

#include <initializer_list>
#include <iterator>
#include <random>

namespace cudagate::testing {

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  size_t Below(size_t bound) { return engine_() % bound; }
  bool OneIn(size_t odds) { return Below(odds) == 0; }

  template <typename Range>
  auto From(const Range& choices) {
    return *std::next(std::begin(choices), Below(std::size(choices)));
  }

  const char* From(std::initializer_list<const char*> choices) { return choices.begin()[Below(choices.size())]; }

 private:
  std::mt19937 engine_;
};

}  // namespace cudagate::testing

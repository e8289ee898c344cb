// How sure it is that a fault makes the container fail.
#pragma once

#include "base/text.h"

namespace cudagate::compat {

// From least to most.
enum class Certainty {
  kPossible,  // Worth knowing.
  kLikely,    // Certain, but for a doubt that is usually idle.
  kCertain,
};

// Why a failure is not certain. The default is no doubt.
struct Doubt {
  // The graver of the two stays.
  void Add(const Doubt& other) {
    if (other.most < most) *this = other;
  }
  bool IsNone() const { return most == Certainty::kCertain; }
  bool operator==(const Doubt&) const = default;

  Certainty most = Certainty::kCertain;
  string_view clause;  // A literal that ends a finding: "unless a volume brings another build".
};

// They are consteval so that a clause cannot point into a local variable.
consteval Doubt Likely(string_view clause) { return {Certainty::kLikely, clause}; }
consteval Doubt Possible(string_view clause) { return {Certainty::kPossible, clause}; }

}  // namespace cudagate::compat

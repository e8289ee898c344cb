// The NVIDIA_REQUIRE_* language, evaluated as the NVIDIA toolkit's legacy hook does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/facts/constraint.h"
#include "compat/inputs/node.h"

namespace cudagate::compat {

class Requirement {
 public:
  // Spaces separate alternatives, and commas the terms that must all hold.
  Requirement(std::string variable, string_view expression);

  // A malformed term stops the container too, but only if evaluation reaches it.
  bool MetBy(const Host& host) const;

  const std::string& variable() const { return variable_; }
  // The first alternative, which the hook's error quotes: "cuda>=12.4".
  const std::string& head() const { return head_; }

 private:
  struct Term {
    std::string key;
    std::optional<Comparison> comparison;
    std::optional<Version> version;
    std::optional<Brand> brand;
  };

  // None if the term is malformed.
  static std::optional<bool> Evaluate(const Term& term, const Host& host, Brand brand);
  bool MetAs(const Host& host, Brand brand) const;

  std::string variable_;
  std::string head_;
  std::vector<std::vector<Term>> alternatives_;
};

}  // namespace cudagate::compat

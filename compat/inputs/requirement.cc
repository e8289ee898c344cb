#include "compat/inputs/requirement.h"

namespace cudagate::compat {

Requirement::Requirement(std::string variable, string_view expression) : variable_(std::move(variable)) {
  for (const string_view alternative : absl::StrSplit(expression, ' ', absl::SkipEmpty())) {
    if (head_.empty()) head_ = std::string(alternative);
    std::vector<Term>& terms = alternatives_.emplace_back();
    for (string_view text : absl::StrSplit(alternative, ',', absl::SkipEmpty())) {
      Term& term = terms.emplace_back();
      term.key = absl::AsciiStrToLower(text.substr(0, text.find_first_of("<>=!")));
      text.remove_prefix(term.key.size());
      term.comparison = ConsumeComparison(text);
      term.version = Version::Parse(text);
      term.brand = ParseBrand(text);
    }
  }
}

std::optional<bool> Requirement::Evaluate(const Term& term, const Host& host, Brand brand) {
  if (!term.comparison) return std::nullopt;
  if (term.key == "brand") {
    if (term.comparison == Comparison::kEqual) return term.brand == brand;
    if (term.comparison == Comparison::kNotEqual) return term.brand != brand;
    return std::nullopt;
  }
  if (!term.version) return std::nullopt;
  if (term.key == "cuda") return Holds(host.cuda, *term.comparison, *term.version);
  if (term.key == "driver") return Holds(host.driver, *term.comparison, *term.version);
  if (term.key == "arch") return Holds(host.capability, *term.comparison, *term.version);
  return std::nullopt;
}

bool Requirement::MetAs(const Host& host, Brand brand) const {
  for (const std::vector<Term>& terms : alternatives_) {
    bool all_hold = true;
    for (auto term = terms.begin(); all_hold && term != terms.end(); ++term) {
      const std::optional<bool> holds = Evaluate(*term, host, brand);
      if (!holds) return false;
      all_hold = *holds;
    }
    if (all_hold) return true;
  }
  return alternatives_.empty();
}

bool Requirement::MetBy(const Host& host) const {
  // Older hooks call every newer brand "unknown".
  return MetAs(host, host.brand) || (host.brand >= Brand::kVApps && MetAs(host, Brand::kUnknown));
}

}  // namespace cudagate::compat

#include "compat/facts/constraint.h"

#include <array>

namespace cudagate::compat {
namespace {

// In the order of Comparison, which puts ">=" before its prefix ">".
constexpr std::array<string_view, 6> kOperators = {">=", "<=", "!=", "=", ">", "<"};

}  // namespace

std::optional<Comparison> ConsumeComparison(string_view& text) {
  for (size_t i = 0; i < kOperators.size(); ++i) {
    if (absl::ConsumePrefix(&text, kOperators[i])) return static_cast<Comparison>(i);
  }
  return std::nullopt;
}

bool Holds(const Version& left, Comparison comparison, const Version& right) {
  switch (comparison) {
    case Comparison::kAtLeast:
      return left >= right;
    case Comparison::kAtMost:
      return left <= right;
    case Comparison::kNotEqual:
      return left != right;
    case Comparison::kEqual:
      return left == right;
    case Comparison::kAbove:
      return left > right;
    case Comparison::kBelow:
      return left < right;
  }
  return false;
}

Constraint Constraint::OfPip(string_view text) {
  std::vector<Term> terms;
  for (string_view term : absl::StrSplit(text, ',')) {
    const bool is_compatible = absl::ConsumePrefix(&term, "~=");
    std::optional<Comparison> comparison =
        absl::ConsumePrefix(&term, "==") ? Comparison::kEqual : ConsumeComparison(term);
    if (is_compatible) comparison = Comparison::kAtLeast;
    const std::optional<Version> version = Version::ParseStart(term);
    if (!comparison || !version) continue;
    terms.push_back({*comparison, *version});
    if (is_compatible && version->size() > 1)
      terms.push_back({Comparison::kEqual, version->Truncated(version->size() - 1)});
  }
  return Constraint(std::move(terms));
}

std::optional<Version> Constraint::Lowest() const {
  const auto bound = std::ranges::find_if(terms_, [](const Term& term) {
    return term.comparison == Comparison::kAtLeast || term.comparison == Comparison::kEqual;
  });
  return bound == terms_.end() ? std::nullopt : std::optional(bound->version);
}

std::optional<Constraint> Constraint::Parse(string_view text) {
  std::vector<Term> terms;
  for (string_view term : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    term = absl::StripAsciiWhitespace(term);
    const std::optional<Comparison> comparison =
        absl::ConsumePrefix(&term, "==") ? Comparison::kEqual : ConsumeComparison(term);
    const bool wildcard = absl::ConsumeSuffix(&term, ".x") || absl::ConsumeSuffix(&term, ".*");
    const std::optional<Version> version = Version::Parse(absl::StripAsciiWhitespace(term));
    // "12,4" is a decimal comma, not two terms.
    if (!version || (!comparison && !terms.empty())) return std::nullopt;
    terms.push_back({comparison.value_or(wildcard ? Comparison::kEqual : Comparison::kAtLeast), *version});
  }
  if (terms.empty()) return std::nullopt;
  terms.resize(std::min(terms.size(), kMostTerms));
  return Constraint(std::move(terms));
}

bool Constraint::Allows(const Version& version) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    return Holds(version.Truncated(term.version.size()), term.comparison, term.version);
  });
}

std::vector<Version> Constraint::Edges() const {
  std::vector<Version> edges;
  for (const Term& term : terms_) edges.insert(edges.end(), {term.version, term.version.Next()});
  return edges;
}

std::string Constraint::ToString() const {
  return absl::StrJoin(terms_, ",", [](std::string* text, const Term& term) {
    absl::StrAppend(text, kOperators[static_cast<size_t>(term.comparison)], term.version.ToString());
  });
}

}  // namespace cudagate::compat

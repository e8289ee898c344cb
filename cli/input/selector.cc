#include "cli/input/selector.h"

namespace cudagate::cli {
namespace {

// Takes a key, a value or a word such as "in" from the front, with the spaces around it.
std::string TakeLabelWord(string_view& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const auto is_part = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_./", c); };
  std::string word(text.begin(), std::ranges::find_if_not(text, is_part));
  text = absl::StripLeadingAsciiWhitespace(text.substr(word.size()));
  return word;
}

std::optional<kube::Expression> TakeSet(std::string key, string_view& text) {
  const std::string word = TakeLabelWord(text);
  if (!IsOneOf(word, {"in", "notin"}) || !absl::ConsumePrefix(&text, "(")) return std::nullopt;
  kube::Expression set{std::move(key), word == "in" ? "In" : "NotIn"};
  do {
    set.values.push_back(TakeLabelWord(text));
  } while (absl::ConsumePrefix(&text, ","));
  return absl::ConsumePrefix(&text, ")") ? std::optional(set) : std::nullopt;
}

std::optional<kube::Expression> TakeExpression(string_view& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const bool negated = absl::ConsumePrefix(&text, "!");
  const std::string key = TakeLabelWord(text);
  if (key.empty()) return std::nullopt;
  if (negated || text.empty() || text.front() == ',') return kube::Expression{key, negated ? "DoesNotExist" : "Exists"};
  for (const auto& [sign, op] : {std::pair{"==", "In"}, {"=", "In"}, {"!=", "NotIn"}, {">", "Gt"}, {"<", "Lt"}}) {
    if (!absl::ConsumePrefix(&text, sign)) continue;
    const std::string value = TakeLabelWord(text);
    if (int64_t bound = 0; IsOneOf(op, {"Gt", "Lt"}) && !absl::SimpleAtoi(value, &bound)) return std::nullopt;
    return kube::Expression{key, op, {value}};
  }
  return TakeSet(key, text);
}

}  // namespace

absl::StatusOr<Selector> Selector::Parse(string_view text) {
  Selector selector;
  string_view rest = absl::StripAsciiWhitespace(text);
  for (bool more = !rest.empty(); more;) {
    const std::optional<kube::Expression> expression = TakeExpression(rest);
    rest = absl::StripLeadingAsciiWhitespace(rest);
    more = absl::ConsumePrefix(&rest, ",");
    if (!expression || (!more && !rest.empty())) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--selector: ", Quoted(text), " is not a label selector such as pool=a100 or 'cudagate.io/sm in (80,90)'"));
    }
    selector.expressions.push_back(*expression);
  }
  return selector;
}

bool Selector::Matches(const StringMap& labels) const {
  const kube::Labels indexed(labels);
  return std::ranges::all_of(expressions, [&](const kube::Expression& one) { return one.Matches(indexed); });
}

StringMap Selector::FixedLabels() const {
  StringMap labels;
  for (const auto& [key, op, values] : expressions) {
    if (op == "In" && values.size() == 1) labels[key] = values.front();
  }
  return labels;
}

}  // namespace cudagate::cli

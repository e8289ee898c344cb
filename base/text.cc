#include "base/text.h"

#include <map>
#include <numeric>

#include "base/json.h"

namespace cudagate {
namespace {

size_t EditDistance(string_view from, string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replace = diagonal + (absl::ascii_tolower(letter) == absl::ascii_tolower(to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Printable(string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isprint)) return std::string(text);
  std::string valid = Json::parse(Dump(std::string(text))).get<std::string>();
  for (size_t i = 0; i < valid.size(); ++i) {
    const bool c1_control = valid[i] == '\xc2' && static_cast<unsigned char>(valid[i + 1]) < 0xa0;
    if (c1_control || absl::ascii_iscntrl(valid[i])) valid.replace(i, c1_control ? 2 : 1, " ");
  }
  return valid;
}

std::string Shorten(string_view text, size_t bytes) {
  constexpr string_view kMark = "...";
  if (text.size() <= bytes) return std::string(text);
  size_t end = std::max(bytes, kMark.size()) - kMark.size();
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0) == 0x80) --end;
  return absl::StrCat(text.substr(0, end), kMark);
}

std::string Quoted(string_view text) { return absl::StrCat("\"", Printable(Shorten(text, 120)), "\""); }

Strings Resembling(string_view typed, const Strings& choices) {
  std::multimap<size_t, std::string> close;
  for (const std::string& choice : choices) {
    const size_t distance = EditDistance(typed.substr(0, 64), choice);
    if (distance <= std::max<size_t>(2, choice.size() / 3)) close.emplace(distance, choice);
  }
  Strings sorted;
  for (const auto& [distance, choice] : close) sorted.push_back(choice);
  return sorted;
}

}  // namespace cudagate

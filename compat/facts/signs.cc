#include "compat/facts/signs.h"

#include "absl/container/flat_hash_set.h"
#include "knowledge/knowledge.h"

namespace cudagate::compat {

Strings SignsInText(string_view text) {
  Strings signs;
  for (const knowledge::Sign& sign : knowledge::BuiltIn().signs()) {
    if (std::ranges::any_of(sign.words(), [&](const std::string& word) { return absl::StrContains(text, word); }))
      signs.push_back(sign.name());
  }
  return signs;
}

bool ShowVideoWork(const Strings& signs) {
  return std::ranges::any_of(knowledge::BuiltIn().signs(), [&](const knowledge::Sign& sign) {
    return sign.is_video_work() && Contains(signs, sign.name());
  });
}

bool IsArgumentOfRules(string_view word) {
  static const auto kWords = [] {
    absl::flat_hash_set<string_view> words;
    for (const knowledge::Sign& sign : knowledge::BuiltIn().signs())
      words.insert(sign.words().begin(), sign.words().end());
    for (const knowledge::Rule& rule : knowledge::BuiltIn().rules()) {
      const RuleSpec::Setting& option = rule.spec().when().option();
      words.insert(option.name());
      words.insert(option.aliases().begin(), option.aliases().end());
      words.insert(option.values().begin(), option.values().end());
    }
    for (const knowledge::Names& row : knowledge::BuiltIn().names()) {
      if (row.kind() != knowledge::Names::CPU_OPTION) continue;
      for (const std::string& option : row.patterns()) {
        for (const string_view part : absl::StrSplit(option, '=')) words.insert(part);
      }
    }
    return words;
  }();
  const std::pair<string_view, string_view> parts = absl::StrSplit(word, absl::MaxSplits('=', 1));
  return kWords.contains(parts.first) && kWords.contains(parts.second);
}

const Strings& SignNames() {
  static const auto kNames = [] {
    Strings names;
    for (const knowledge::Sign& sign : knowledge::BuiltIn().signs()) AppendNew(names, sign.name());
    return names;
  }();
  return kNames;
}

}  // namespace cudagate::compat

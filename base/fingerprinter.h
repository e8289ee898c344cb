// Builds a digest of values. Each goes in with its length, so that no two lists of them read the same.
#pragma once

#include <optional>
#include <ranges>
#include <string>

#include "base/sha256.h"

namespace cudagate {

class Fingerprinter {
 public:
  // Texts, integers, enumerations, and optionals, pairs and containers of those.
  template <typename... Values>
  void Add(const Values&... values) {
    (AddOne(values), ...);
  }

  std::string Finish() const { return Sha256Of(bytes_); }

 private:
  template <typename Value>
  void AddOne(const Value& value) {
    if constexpr (std::is_convertible_v<Value, string_view>) {
      const string_view text = value;
      AddOne(text.size());
      bytes_.append(text.data(), text.size());
    } else if constexpr (std::ranges::range<Value>) {
      AddOne(value.size());
      for (const auto& item : value) AddOne(item);
    } else {
      static_assert(std::is_integral_v<Value> || std::is_enum_v<Value>);
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    }
  }

  template <typename Value>
  void AddOne(const std::optional<Value>& value) {
    AddOne(value.has_value());
    if (value) AddOne(*value);
  }

  template <typename First, typename Second>
  void AddOne(const std::pair<First, Second>& pair) {
    Add(pair.first, pair.second);
  }

  std::string bytes_;
};

}  // namespace cudagate

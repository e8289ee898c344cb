// Reads foreign JSON without exceptions: a missing or mistyped member reads as null, empty or zero.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "base/text.h"
#include "nlohmann/json.hpp"

namespace cudagate {

using Json = nlohmann::json;
using StringMap = std::map<std::string, std::string>;

// Copying and printing recurse, so depth is bounded before a document is used.
inline constexpr int kDeepestJson = 200;

// The error never quotes the text, which may be a secret or a foreign server's reply.
absl::StatusOr<Json> ParseJson(string_view text);

// Invalid UTF-8 is replaced.
std::string Dump(const Json& value, int indent = -1);

const Json& Member(const Json& object, string_view key);

template <typename... Keys>
const Json& At(const Json& object, const Keys&... keys) {
  const Json* value = &object;
  ((value = &Member(*value, keys)), ...);
  return *value;
}

const std::string& AsString(const Json& value);
int64_t AsInteger(const Json& value);
const Json::array_t& AsArray(const Json& value);
Strings AsStrings(const Json& value);
StringMap AsStringMap(const Json& value);

template <typename... Keys>
const std::string& StringAt(const Json& object, const Keys&... keys) {
  return AsString(At(object, keys...));
}

template <typename... Keys>
const Json::array_t& ArrayAt(const Json& object, const Keys&... keys) {
  return AsArray(At(object, keys...));
}

}  // namespace cudagate

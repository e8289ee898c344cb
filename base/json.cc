#include "base/json.h"

namespace cudagate {
namespace {

bool NestsDeeperThan(const Json& value, int depth) {
  if (!value.is_structured()) return false;
  return depth == 0 || std::ranges::any_of(value, [&](const Json& inner) { return NestsDeeperThan(inner, depth - 1); });
}

}  // namespace

absl::StatusOr<Json> ParseJson(string_view text) {
  Json value = Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) return absl::InvalidArgumentError("not valid JSON");
  if (NestsDeeperThan(value, kDeepestJson)) return absl::InvalidArgumentError("JSON nested over 200 levels deep");
  return absl::StatusOr<Json>(absl::in_place, std::move(value));
}

std::string Dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& Member(const Json& object, string_view key) {
  static const Json kNull;
  const auto found = object.find(std::string_view(key.data(), key.size()));
  return found == object.end() ? kNull : *found;
}

const std::string& AsString(const Json& value) {
  static const std::string kEmpty;
  return value.is_string() ? value.get_ref<const std::string&>() : kEmpty;
}

int64_t AsInteger(const Json& value) { return value.is_number_integer() ? value.get<int64_t>() : 0; }

const Json::array_t& AsArray(const Json& value) {
  static const Json::array_t kEmpty;
  return value.is_array() ? value.get_ref<const Json::array_t&>() : kEmpty;
}

Strings AsStrings(const Json& value) {
  Strings strings;
  for (const Json& item : AsArray(value)) strings.push_back(AsString(item));
  return strings;
}

StringMap AsStringMap(const Json& value) {
  StringMap strings;
  if (!value.is_object()) return strings;
  for (const auto& [key, item] : value.items()) strings.emplace(key, AsString(item));
  return strings;
}

}  // namespace cudagate

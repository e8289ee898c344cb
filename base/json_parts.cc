#include "base/json_parts.h"

#include <simdjson.h>

namespace cudagate {
namespace {

Json Convert(const simdjson::dom::element& element, const JsonShape& shape);

Json ConvertObject(const simdjson::dom::object& object, const JsonShape& shape) {
  Json::object_t members;
  for (const auto& [key, value] : object) {
    const auto wanted = std::ranges::find(shape.members, key, &JsonShape::name);
    if (wanted != shape.members.end() || shape.members.empty()) {
      members.insert_or_assign(std::string(key), Convert(value, shape.members.empty() ? shape : *wanted));
    }
  }
  return members;
}

Json Convert(const simdjson::dom::element& element, const JsonShape& shape) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::OBJECT:
      return ConvertObject(element.get_object().value_unsafe(), shape);
    case Type::ARRAY: {
      const simdjson::dom::array array = element.get_array().value_unsafe();
      Json::array_t items;
      items.reserve(array.size());
      for (const simdjson::dom::element item : array) items.push_back(Convert(item, shape));
      return items;
    }
    case Type::STRING:
      return std::string(element.get_string().value_unsafe());
    case Type::INT64:
      return element.get_int64().value_unsafe();
    case Type::UINT64:
      return element.get_uint64().value_unsafe();
    case Type::DOUBLE:
      return element.get_double().value_unsafe();
    case Type::BOOL:
      return element.get_bool().value_unsafe();
    default:
      return nullptr;
  }
}

}  // namespace

JsonShape JsonShape::Of(const Strings& paths) {
  JsonShape root;
  for (const std::string& path : paths) {
    JsonShape* shape = &root;
    for (const std::string& name : Strings(absl::StrSplit(path, '.'))) {
      const auto known = std::ranges::find(shape->members, name, &JsonShape::name);
      shape = known != shape->members.end() ? &*known : &shape->members.emplace_back(JsonShape{name});
    }
  }
  return root;
}

JsonShape JsonShape::Below(const std::string& outer, const Strings& others) const {
  JsonShape shape = Of(others);
  shape.members.push_back({outer, members});
  return shape;
}

absl::StatusOr<Json> ParseJsonParts(const std::string& text, const JsonShape& shape) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.allocate(text.size(), kDeepestJson) != simdjson::SUCCESS ||
      parser.parse(text).get(root) != simdjson::SUCCESS) {
    return absl::InvalidArgumentError("not valid JSON");
  }
  return absl::StatusOr<Json>(absl::in_place, Convert(root, shape));
}

}  // namespace cudagate

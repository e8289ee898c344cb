// Bounds-checked reads of untrusted bytes. Every format read here is little-endian, like the machines that run us.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "base/text.h"

namespace cudagate::image {

static_assert(std::endian::native == std::endian::little);

// Shorter than `size`, or empty, where `bytes` ends first.
inline string_view Slice(string_view bytes, uint64_t offset, uint64_t size = string_view::npos) {
  return offset > bytes.size() ? string_view() : bytes.substr(offset, size);
}

template <typename Value>
std::optional<Value> Load(string_view bytes, uint64_t offset = 0) {
  const string_view field = Slice(bytes, offset, sizeof(Value));
  if (field.size() < sizeof(Value)) return std::nullopt;
  Value value;
  std::memcpy(&value, field.data(), sizeof(Value));
  return value;
}

template <typename Value>
std::vector<Value> LoadAll(string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(Value));
  return values;
}

// Empty if no terminator follows within `limit` bytes.
inline string_view CStringAt(string_view bytes, uint64_t offset, size_t limit = 4096) {
  const string_view rest = Slice(bytes, offset, limit);
  const size_t end = rest.find('\0');
  return end == string_view::npos ? string_view() : rest.substr(0, end);
}

inline uint64_t RoundUp(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace cudagate::image

// Parses only chosen members of a large JSON document, several times faster than ParseJson does the whole.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace cudagate {

// Which members to keep. A shape without members keeps a value whole, and an array's items each take its shape.
struct JsonShape {
  // From paths such as "metadata.name".
  static JsonShape Of(const Strings& paths);

  // This shape below `outer`, beside `others`.
  JsonShape Below(const std::string& outer, const Strings& others) const;

  std::string name;
  std::vector<JsonShape> members;
};

absl::StatusOr<Json> ParseJsonParts(const std::string& text, const JsonShape& shape);

}  // namespace cudagate

// Reads the YAML and JSON files that users give.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/json.h"

namespace cudagate::cli {

struct Document {
  Json value;    // Every scalar is null or a string with its source text, so 12.10 never becomes 12.1.
  int line = 0;  // Zero if unknown.
  std::map<std::string, int> image_lines;  // Of each key "image", by the JSON pointer to its value.
};

// "-" is standard input. Aliases and merge keys are resolved, and empty documents are left out.
// Errors are InvalidArgument, name the file and the line, and never quote a value.
absl::StatusOr<std::vector<Document>> ReadDocuments(const std::string& path);

// The same for the text of the file at `path`.
absl::StatusOr<std::vector<Document>> ParseDocuments(const std::string& text, const std::string& path);

// "FILE, line N", for a message.
std::string PlaceIn(const std::string& path, int line = 0);

// YAML's spellings of true.
bool IsTrue(const Json& scalar);

}  // namespace cudagate::cli

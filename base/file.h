// Reads files of this machine.
#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "base/text.h"

namespace cudagate {

// Takes a stream piece by piece. An error stops the stream and becomes its result.
using ByteSink = std::function<absl::Status(string_view)>;

// Appends to `text`, and fails once that would pass `limit` bytes.
ByteSink AppendUpTo(size_t limit, std::string& text);

absl::Status StreamFile(const std::string& path, const ByteSink& sink);

// For small files: documents, tokens, certificates.
absl::StatusOr<std::string> ReadFile(const std::string& path);

}  // namespace cudagate

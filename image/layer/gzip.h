// Inflates gzip frames. A copy goes on from the same place in the stream.
#pragma once

#include <isa-l/igzip_lib.h>

#include <span>

#include "absl/status/statusor.h"
#include "base/text.h"

namespace cudagate::image {

class Gzip {
 public:
  static bool Begins(string_view bytes) { return absl::StartsWith(bytes, "\x1f\x8b"); }

  // Consumes some of `input`, and returns how much of `output` it wrote. `between_frames` is true at first.
  absl::StatusOr<size_t> Step(string_view& input, std::span<char> output, bool& between_frames);

 private:
  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = false;
};

}  // namespace cudagate::image

// A place in a file of this machine, which is read as inflated if it is gzipped. A copy goes on from the same place, so
// that what is near the end can be read again without all that comes before it.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include "image/layer/gzip.h"

namespace cudagate::image {

class FileCursor {
 public:
  static absl::StatusOr<FileCursor> Open(const std::string& path);

  int64_t position() const { return position_; }
  // Fills `buffer` unless the file ends first, and returns how much it wrote.
  absl::StatusOr<size_t> Read(std::span<char> buffer);
  // Returns how far it went, which is nowhere in a gzipped file.
  int64_t Skip(int64_t bytes);

 private:
  absl::StatusOr<size_t> ReadStored(std::span<char> buffer) const;

  std::shared_ptr<std::FILE> file_;
  int64_t stored_size_ = 0;
  int64_t stored_position_ = 0;
  int64_t position_ = 0;
  std::optional<Gzip> gzip_;
  bool between_frames_ = true;
};

}  // namespace cudagate::image

// Keeps chosen ranges of a file that streams by only once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"

namespace cudagate::image {

class Excerpts {
 public:
  // Forgets the previous file, but keeps its memory.
  void Reset(uint64_t file_size);

  // Ranges may overlap. Those asked for after their bytes have passed are lost.
  void Keep(uint64_t offset, uint64_t size);
  void Feed(string_view bytes);

  // As much of the range as was kept without a gap, from its start. Valid until the next Feed.
  string_view Get(uint64_t offset, uint64_t size) const;

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };
  struct Piece {
    Range in_file;
    size_t in_buffer;
  };

  uint64_t file_size_ = 0;
  uint64_t offset_ = 0;
  std::vector<Range> wanted_;  // Sorted by begin.
  std::vector<Piece> pieces_;
  std::string buffer_;
};

}  // namespace cudagate::image

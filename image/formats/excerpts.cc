#include "image/formats/excerpts.h"

#include "image/formats/bytes.h"

namespace cudagate::image {

void Excerpts::Reset(uint64_t file_size) {
  file_size_ = file_size;
  offset_ = 0;
  wanted_.clear();
  pieces_.clear();
  buffer_.clear();
}

void Excerpts::Keep(uint64_t offset, uint64_t size) {
  if (offset >= file_size_) return;
  const Range range{offset, offset + std::min(size, file_size_ - offset)};
  wanted_.insert(std::ranges::upper_bound(wanted_, offset, {}, &Range::begin), range);
  // Growing by doubling would hold two copies at once. Untouched pages cost nothing.
  uint64_t total = 0;
  for (const Range& wanted : wanted_) total += wanted.end - wanted.begin;
  if (total > buffer_.capacity()) buffer_.reserve(std::max<uint64_t>(total, uint64_t{40} << 20));
}

void Excerpts::Feed(string_view bytes) {
  for (const Range& range : wanted_) {
    const uint64_t kept = pieces_.empty() ? 0 : pieces_.back().in_file.end;
    const uint64_t begin = std::max({range.begin, offset_, kept});
    const uint64_t end = std::min<uint64_t>(range.end, offset_ + bytes.size());
    if (begin >= end) continue;
    if (pieces_.empty() || kept != begin) pieces_.push_back({{begin, begin}, buffer_.size()});
    pieces_.back().in_file.end = end;
    buffer_.append(bytes.data() + (begin - offset_), end - begin);
  }
  offset_ += bytes.size();
}

string_view Excerpts::Get(uint64_t offset, uint64_t size) const {
  for (const auto& [in_file, in_buffer] : pieces_) {
    if (offset < in_file.begin || offset >= in_file.end) continue;
    return Slice(buffer_, in_buffer + (offset - in_file.begin), std::min(size, in_file.end - offset));
  }
  return {};
}

}  // namespace cudagate::image

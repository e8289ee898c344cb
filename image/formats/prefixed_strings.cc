#include "image/formats/prefixed_strings.h"

#include <cstring>

namespace cudagate::image {
namespace {

constexpr size_t kLongestString = 64;
constexpr size_t kMostStrings = 256;

}  // namespace

void PrefixedStrings::Feed(string_view bytes) {
  if (prefix_.empty()) return;
  absl::StrAppend(&seam_, bytes.substr(0, kLongestString));
  Search(seam_);
  Search(bytes);
  if (bytes.size() > kLongestString) seam_ = std::string(bytes.substr(bytes.size() - kLongestString));
  seam_.erase(0, seam_.size() - std::min(seam_.size(), kLongestString));
}

void PrefixedStrings::Search(string_view bytes) {
  while (const void* start = memmem(bytes.data(), bytes.size(), prefix_.data(), prefix_.size())) {
    bytes.remove_prefix(static_cast<const char*>(start) - bytes.data());
    const string_view window = bytes.substr(0, kLongestString);
    const size_t end = window.find('\0');
    const bool goes_on_in_next_piece = end == string_view::npos && window.size() < kLongestString;
    if (!goes_on_in_next_piece && found_.size() < kMostStrings) found_.emplace(window.substr(0, end));
    bytes.remove_prefix(prefix_.size());
  }
}

}  // namespace cudagate::image

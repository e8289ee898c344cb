#include "compat/facts/version.h"

#include <cstdlib>

namespace cudagate::compat {

std::optional<Version> Version::Parse(string_view text) {
  Version version;
  for (const string_view part : absl::StrSplit(text, '.')) {
    if (version.size_ == kMostParts || part.size() > 6 || !std::ranges::all_of(part, absl::ascii_isdigit) ||
        !absl::SimpleAtoi(part, &version.parts_[version.size_])) {
      return std::nullopt;
    }
    version.widths_[version.size_++] = part.size();
  }
  return version.size_ == 0 ? std::nullopt : std::optional(version);
}

std::optional<Version> Version::ParseStart(string_view text) {
  return Parse(absl::StripSuffix(text.substr(0, text.find_first_not_of("0123456789.")), "."));
}

Version Version::Truncated(int size) const {
  Version shorter = *this;
  shorter.size_ = std::min(size, size_);
  std::fill(shorter.parts_.begin() + shorter.size_, shorter.parts_.end(), 0);
  return shorter;
}

Version Version::Next() const {
  Version next = *this;
  ++next.parts_[std::max(size_, 1) - 1];
  return next;
}

std::string Version::ToString() const {
  std::string text;
  for (int i = 0; i < size_; ++i) {
    const std::string digits = std::to_string(parts_[i]);
    const size_t padding = widths_[i] - std::min<size_t>(widths_[i], digits.size());
    absl::StrAppend(&text, i == 0 ? "" : ".", std::string(padding, '0'), digits);
  }
  return text;
}

Version V(string_view text) {
  const std::optional<Version> version = Version::Parse(text);
  if (!version) std::abort();
  return *version;
}

}  // namespace cudagate::compat

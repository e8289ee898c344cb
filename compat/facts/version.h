// Dotted numbers: CUDA and driver versions, PTX ISAs, compute capabilities.
#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>

#include "base/text.h"

namespace cudagate::compat {

// Compares by number, a missing component counting as zero; prints as it was written ("535.104.05").
class Version {
 public:
  static constexpr int kMostParts = 4;

  constexpr Version() = default;
  constexpr explicit Version(int major) : parts_{major}, size_(1) {}
  constexpr Version(int major, int minor) : parts_{major, minor}, size_(2) {}

  // Digits and dots only.
  static std::optional<Version> Parse(string_view text);
  // The numbers that `text` starts with: 2.3.0 for "2.3.0a0+nv24".
  static std::optional<Version> ParseStart(string_view text);

  int major() const { return parts_[0]; }
  int minor() const { return parts_[1]; }
  int size() const { return size_; }
  // The first `size` components.
  Version Truncated(int size) const;
  // One more in the last component.
  Version Next() const;
  std::string ToString() const;

  // The arrays' own == calls memcmp, which costs the judge a tenth of its time.
  friend constexpr bool operator==(const Version& a, const Version& b) { return std::is_eq(a.parts_ <=> b.parts_); }
  friend constexpr std::strong_ordering operator<=>(const Version& a, const Version& b) {
    return a.parts_ <=> b.parts_;
  }

 private:
  std::array<int, kMostParts> parts_{};
  std::array<unsigned char, kMostParts> widths_{};
  int size_ = 0;
};

// For the literals of tables. Ends the program if `text` is no version.
Version V(string_view text);

// A compute capability in nvcc's spelling: 86 is 8.6, and 100 is 10.0.
inline Version CapabilityOfSm(int sm) { return {sm / 10, sm % 10}; }
inline int SmOf(const Version& capability) { return (capability.major() * 10) + capability.minor(); }

}  // namespace cudagate::compat

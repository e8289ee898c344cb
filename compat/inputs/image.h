// An ImageProfile, indexed as the sparse file system that it describes. Immutable, so threads may share it.
#pragma once

#include <bitset>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "base/text.h"
#include "proto/image_profile.pb.h"

namespace cudagate::compat {

inline constexpr int kImageFormatVersion = 1;
// Raise it with any change to what the scanner finds or records. Profiles, layer records and the command line's
// cache are then all made anew.
inline constexpr int kScannerVersion = 2;

// As stored JSON.
inline constexpr size_t kLargestProfile = size_t{1} << 20;
inline constexpr char kProfileIsTooLarge[] = "its profile is over the limit of 1 MiB";

class Image {
 public:
  explicit Image(ImageProfile profile);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  const ImageProfile& profile() const { return profile_; }
  // The memory that it takes.
  size_t Bytes() const { return bytes_; }

  // It serves only until the image has been read again.
  bool IsOutdated() const { return profile_.scanner_version() < kScannerVersion; }

  // Follows the profile's links through an absolute path, which need not exist.
  std::string Resolve(string_view path) const;

  // These follow links, and give null for what the profile lacks.
  const Binary* BinaryAt(string_view path) const;
  const ScriptTraits* ScriptAt(string_view path) const;
  const Site* SiteAt(string_view path) const;
  bool HasProgramAt(string_view path) const;
  bool HasScriptBelow(string_view directory) const;
  // Those of a program, or of a package by its directory.
  Strings SignsAt(string_view path) const;

  // The innermost site that holds a resolved path, or null.
  const Site* SiteHolding(string_view path) const;
  // As FindTwins says. Null for a site without any.
  const Site* FirstTwinOf(const Site& site) const;
  bool HasLibraryNamed(const std::string& name) const { return libraries_.contains(name); }
  // The paths of the files and links that have this name or soname.
  const Strings& LibrariesNamed(const std::string& name) const;
  bool HasDistribution(const std::string& name) const { return distribution_names_.contains(name); }
  const std::map<std::string, const ScriptTraits*>& scripts() const { return scripts_; }
  // The files that are named like the driver's library.
  const std::vector<const Binary*>& libcudas() const { return libcudas_; }

 private:
  ImageProfile profile_;
  size_t bytes_;
  absl::flat_hash_map<std::string, std::string> links_;
  std::bitset<256> link_lengths_;  // Of their paths, modulo its size. It spares Resolve most of its lookups.
  absl::flat_hash_map<std::string, const Binary*> binaries_;
  absl::flat_hash_map<std::string, const Site*> sites_;
  absl::flat_hash_map<const Site*, const Site*> twins_;
  std::map<std::string, const ScriptTraits*> scripts_;
  absl::flat_hash_map<std::string, Strings> libraries_;
  std::set<std::string> distribution_names_;
  std::vector<const Binary*> libcudas_;
};

// What is known about an image reference.
struct ImageVariants {
  // Every CPU architecture that the image has; null for one that was not read. Empty if even the list is unknown.
  std::map<std::string, std::shared_ptr<const Image>> by_architecture;

  // A config's architecture can be wrong, so an image counts for that of its binaries too.
  static ImageVariants Of(const std::shared_ptr<const Image>& only);
};

}  // namespace cudagate::compat

#include "cli/images/profile_cache.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/file.h"
#include "base/proto_json.h"
#include "cli/connect/user.h"

namespace cudagate::cli {
namespace {

// Each scanner has its own, since a later one may find more.
std::filesystem::path CachePath(const image::Digest& digest) {
  return absl::StrCat(VariableOrHome("XDG_CACHE_HOME", ".cache"), "/cudagate/profiles-", compat::kScannerVersion, "/",
                      digest.hex(), ".json");
}

}  // namespace

std::optional<ImageProfile> FindCachedProfile(const image::Digest& digest) {
  const absl::StatusOr<std::string> text = ReadFile(CachePath(digest));
  ImageProfile profile;
  if (!text.ok() || !FromJson(*text, profile).ok() || profile.digest() != digest.ToString()) return std::nullopt;
  return profile;
}

void CacheProfile(const image::Digest& digest, const ImageProfile& profile) {
  const std::filesystem::path path = CachePath(digest);
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  // A profile lists the files of what may be a private image.
  std::filesystem::permissions(path.parent_path(), std::filesystem::perms::owner_all, error);
  if (error) return;
  const std::string draft = absl::StrCat(path.string(), ".", getpid());
  if (std::ofstream(draft) << ToStoredJson(profile) << std::flush) std::filesystem::rename(draft, path, error);
  std::filesystem::remove(draft, error);
}

}  // namespace cudagate::cli

#include "image/profile/attachment.h"

#include "base/paths.h"
#include "base/proto_json.h"
#include "base/status.h"
#include "compat/inputs/image.h"
#include "image/source/referrers.h"

namespace cudagate::image {
namespace {

constexpr char kProfileArtifact[] = "application/vnd.cudagate.profile.v1+json";
constexpr char kScannerAnnotation[] = "io.cudagate.scanner-version";
// A few bytes of JSON can stand for a large object. The profile of vLLM takes about a tenth of this.
constexpr size_t kLargestInMemory = size_t{8} << 20;

int ScannerOf(const Json& descriptor) {
  int version = 0;
  return absl::SimpleAtoi(StringAt(descriptor, "annotations", kScannerAnnotation), &version) ? version : 0;
}

size_t MemoryFor(const ImageProfile& profile) {
  size_t bytes = profile.SpaceUsedLong();
  // The index spells out each script's path.
  for (const ScriptGroup& group : profile.scripts()) bytes += group.directory().size() * group.names().size();
  return bytes;
}

bool HasOnlyCleanPaths(const ImageProfile& profile) {
  const auto is_clean = [](const std::string& path) { return CleanPath(path) == path; };
  return std::ranges::all_of(profile.binaries(), is_clean, &Binary::path) &&
         std::ranges::all_of(profile.links(), is_clean, &Link::path) &&
         std::ranges::all_of(profile.sites(), is_clean, &Site::path) &&
         std::ranges::all_of(profile.scripts(), is_clean, &ScriptGroup::directory);
}

}  // namespace

absl::StatusOr<Digest> AttachProfile(Registry& registry, const Digest& manifest, const ImageProfile& profile) {
  const std::string text = ToStoredJson(profile);
  RETURN_IF_ERROR(ParseAttachedProfile(text, manifest).status());  // No cluster would take it.
  return PushReferrer(registry, manifest,
                      {kProfileArtifact, text, {{kScannerAnnotation, absl::StrCat(profile.scanner_version())}}});
}

absl::StatusOr<std::optional<ImageProfile>> FetchAttachedProfile(Registry& registry, const Digest& manifest) {
  ASSIGN_OR_RETURN(const Json::array_t listed, ListReferrers(registry, manifest, kProfileArtifact));
  if (listed.empty()) return std::nullopt;
  const Json& latest = *std::ranges::max_element(listed.rbegin(), listed.rend(), {}, ScannerOf);
  ASSIGN_OR_RETURN(const std::string text, ReadReferrer(registry, latest));
  return ParseAttachedProfile(text, manifest);
}

absl::StatusOr<ImageProfile> ParseAttachedProfile(const std::string& text, const Digest& manifest) {
  if (text.size() > compat::kLargestProfile) return absl::OutOfRangeError(compat::kProfileIsTooLarge);
  ImageProfile profile;
  RETURN_IF_ERROR(FromJson(text, profile));
  if (profile.format_version() != compat::kImageFormatVersion)
    return absl::UnimplementedError("the profile has an unknown format");
  if (profile.digest() != manifest.ToString()) return absl::DataLossError("the profile is that of another image");
  if (MemoryFor(profile) > kLargestInMemory) return absl::OutOfRangeError("the profile takes over 8 MiB of memory");
  if (!HasOnlyCleanPaths(profile)) return absl::DataLossError("the profile has a path that no scanner writes");
  return profile;
}

}  // namespace cudagate::image

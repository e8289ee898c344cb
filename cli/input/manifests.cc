#include "cli/input/manifests.h"

#include <filesystem>

#include "base/status.h"
#include "cli/input/documents.h"

namespace cudagate::cli {
namespace {

absl::StatusOr<Strings> FilesAt(const std::string& path, bool recursive) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_directory(path, error)) return Strings{path};
  Strings files;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    if (!recursive) entry.disable_recursion_pending();
    if (IsNamedLikeManifest(entry->path())) files.push_back(entry->path());
  }
  if (error) return absl::InvalidArgumentError(absl::StrCat(path, ": ", error.message()));
  std::ranges::sort(files);
  return files;
}

std::map<std::string, int> LinesOfImagesAt(const Document& document, const Json::json_pointer& at) {
  std::map<std::string, int> lines;
  const std::string prefix = at.to_string() + "/";
  for (auto entry = document.image_lines.lower_bound(prefix);
       entry != document.image_lines.end() && absl::StartsWith(entry->first, prefix); ++entry) {
    // What was written below a merge key, or under a key that is repeated, is no longer at its place.
    const Json::json_pointer image(entry->first);
    if (document.value.contains(image)) lines.emplace(AsString(document.value.at(image)), entry->second);
  }
  return lines;
}

// The items of a PodList, as the API server gives it, have no kind of their own.
absl::Status AddObjects(const Document& document, const Json::json_pointer& at, string_view usual_kind,
                        const std::string& file, std::vector<Manifest>& manifests) {
  const Json& value = document.value.at(at);
  if (value.is_array()) {
    for (size_t i = 0; i < value.size(); ++i)
      RETURN_IF_ERROR(AddObjects(document, at / i, usual_kind, file, manifests));
    return absl::OkStatus();
  }
  const std::string kind = StringAt(value, "kind").empty() ? std::string(usual_kind) : StringAt(value, "kind");
  if (!value.is_object() || kind.empty())
    return absl::InvalidArgumentError(PlaceIn(file, document.line) + ": not a Kubernetes object, since it has no kind");
  if (absl::EndsWith(kind, "List") && At(value, "items").is_array())
    return AddObjects(document, at / "items", absl::StripSuffix(kind, "List"), file, manifests);
  manifests.push_back({value, file, document.line, LinesOfImagesAt(document, at)});
  manifests.back().object["kind"] = kind;
  return absl::OkStatus();
}

}  // namespace

bool IsNamedLikeManifest(const std::string& path) {
  return IsOneOf(std::filesystem::path(path).extension().string(), {".yaml", ".yml", ".json"});
}

absl::StatusOr<std::vector<Manifest>> ReadManifests(const Strings& paths, bool recursive) {
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const Strings files, FilesAt(path, recursive));
    for (const std::string& file : files) {
      ASSIGN_OR_RETURN(const std::vector<Document> documents, ReadDocuments(file));
      for (const Document& document : documents)
        RETURN_IF_ERROR(AddObjects(document, Json::json_pointer(), "", file, manifests));
    }
  }
  // A `helm template` that fails prints nothing, and must not pass for a chart that is fine.
  if (manifests.empty()) return absl::InvalidArgumentError(PlaceIn(paths.front()) + ": no Kubernetes objects");
  return manifests;
}

}  // namespace cudagate::cli

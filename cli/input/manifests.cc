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

// The items of a PodList, as the API server gives it, have no kind of their own.
absl::Status AddObjects(Json value, string_view usual_kind, const std::string& place,
                        std::vector<Manifest>& manifests) {
  if (value.is_array()) {
    for (Json& item : value) RETURN_IF_ERROR(AddObjects(std::move(item), usual_kind, place, manifests));
    return absl::OkStatus();
  }
  const std::string kind = StringAt(value, "kind").empty() ? std::string(usual_kind) : StringAt(value, "kind");
  if (!value.is_object() || kind.empty())
    return absl::InvalidArgumentError(place + ": not a Kubernetes object, since it has no kind");
  if (absl::EndsWith(kind, "List") && At(value, "items").is_array())
    return AddObjects(std::move(value["items"]), absl::StripSuffix(kind, "List"), place, manifests);
  value["kind"] = kind;
  manifests.push_back({std::move(value), place});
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
      ASSIGN_OR_RETURN(std::vector<Document> documents, ReadDocuments(file));
      for (Document& document : documents)
        RETURN_IF_ERROR(AddObjects(std::move(document.value), "", PlaceIn(file, document.line), manifests));
    }
  }
  // A `helm template` that fails prints nothing, and must not pass for a chart that is fine.
  if (manifests.empty()) return absl::InvalidArgumentError(PlaceIn(paths.front()) + ": no Kubernetes objects");
  return manifests;
}

}  // namespace cudagate::cli

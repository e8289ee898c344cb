#include "image/source/layout.h"

#include <filesystem>

#include "base/json.h"
#include "base/status.h"
#include "image/source/manifest.h"

namespace cudagate::image {

Layout::Layout(const std::string& location) : directory_(location) {
  // Either part may hold colons.
  for (size_t colon = location.find(':'); colon != std::string::npos; colon = location.find(':', colon + 1)) {
    std::error_code ignored;
    if (!std::filesystem::exists(location.substr(0, colon) + "/index.json", ignored)) continue;
    directory_ = location.substr(0, colon);
    tag_ = location.substr(colon + 1);
    return;
  }
}

absl::StatusOr<std::string> Layout::ReadTop() {
  const std::string path = directory_ + "/index.json";
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const absl::StatusOr<Json> index = ParseJson(text);
  if (!index.ok()) return Within(path, index.status());
  Strings tags;
  Json::array_t chosen;
  for (const Json& entry : ArrayAt(*index, "manifests")) {
    const std::string& tag = StringAt(entry, "annotations", "org.opencontainers.image.ref.name");
    if (!tag.empty()) AppendNew(tags, tag);
    if (tag_.empty() || tag == tag_) chosen.push_back(entry);
  }
  if (chosen.empty() || (tag_.empty() && tags.size() > 1)) {
    return absl::NotFoundError(absl::StrCat("name one of the layout's tags, as oci:DIR:TAG. It has: ",
                                            Printable(Shorten(absl::StrJoin(tags, ", "), 300))));
  }
  if (chosen.size() > 1) return Dump(Json{{"manifests", chosen}});
  ASSIGN_OR_RETURN(const Digest digest, Digest::Parse(StringAt(chosen.front(), "digest")));
  return ReadVerified(*this, DocumentKind::kManifest, digest);
}

absl::StatusOr<std::string> Layout::ReadDocument(DocumentKind /*kind*/, const Digest& digest) {
  std::string text;
  RETURN_IF_ERROR(ReadBlob(digest, AppendUpTo(kLargestDocument, text)));
  return text;
}

absl::Status Layout::ReadBlob(const Digest& digest, const ByteSink& sink) {
  return StreamFile(absl::StrCat(directory_, "/blobs/sha256/", digest.hex()), sink);
}

}  // namespace cudagate::image

#include "image/source/referrers.h"

#include "base/status.h"
#include "image/source/manifest.h"

namespace cudagate::image {
namespace {

constexpr char kOciManifest[] = "application/vnd.oci.image.manifest.v1+json";
constexpr char kOciIndex[] = "application/vnd.oci.image.index.v1+json";

std::string PathOfReferrersTag(const Digest& subject) { return "manifests/sha256-" + subject.hex(); }

Json DescriptorOf(const std::string& media_type, const std::string& content) {
  return {{"mediaType", media_type}, {"digest", Digest::Of(content).ToString()}, {"size", content.size()}};
}

absl::StatusOr<Json::array_t> EntriesOfIndex(const HttpResponse& response) {
  const Json index = ParseJson(response.body).value_or(Json());
  if (!index.contains("manifests")) return absl::DataLossError("the list of referrers is no index");
  return ArrayAt(index, "manifests");
}

absl::StatusOr<Json::array_t> ListUnderTag(Registry& registry, const Digest& subject) {
  // Most images have none, and a GET may count as a pull.
  const absl::Status exists = registry.CallForDocument(PathOfReferrersTag(subject), {"HEAD"}).status();
  if (absl::IsNotFound(exists)) return Json::array_t();
  RETURN_IF_ERROR(exists);
  ASSIGN_OR_RETURN(const HttpResponse response, registry.CallForDocument(PathOfReferrersTag(subject)));
  return EntriesOfIndex(response);
}

absl::Status PushBlob(Registry& registry, const std::string& content) {
  const Digest digest = Digest::Of(content);
  if (registry.HasBlob(digest)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const HttpResponse begun, registry.CallForDocument("blobs/uploads/", {"POST"}));
  std::string url = begun.Header("location");
  if (absl::StartsWith(url, "/")) url.insert(0, begun.origin);
  absl::StrAppend(&url, absl::StrContains(url, '?') ? "&" : "?", "digest=", UrlEscape(digest.ToString()));
  return registry.CallForDocument(url, {"PUT", "application/octet-stream", content}).status();
}

// Other tools' entries, such as signatures, stay.
absl::Status AddUnderTag(Registry& registry, const Digest& subject, const Json& descriptor) {
  ASSIGN_OR_RETURN(Json::array_t entries, ListUnderTag(registry, subject));
  if (std::ranges::any_of(entries, [&](const Json& one) { return At(one, "digest") == At(descriptor, "digest"); }))
    return absl::OkStatus();
  entries.push_back(descriptor);
  const Json index = {{"schemaVersion", 2}, {"mediaType", kOciIndex}, {"manifests", entries}};
  return registry.CallForDocument(PathOfReferrersTag(subject), {"PUT", kOciIndex, Dump(index)}).status();
}

}  // namespace

absl::StatusOr<Json::array_t> ListReferrers(Registry& registry, const Digest& subject, const std::string& type) {
  const absl::StatusOr<HttpResponse> response =
      registry.CallForDocument(absl::StrCat("referrers/", subject.ToString(), "?artifactType=", UrlEscape(type)));
  const absl::StatusOr<Json::array_t> by_api = response.ok() ? EntriesOfIndex(*response) : response.status();
  // Registries without the API should answer 404, but some answer in other ways.
  ASSIGN_OR_RETURN(Json::array_t entries, by_api.ok() ? by_api : ListUnderTag(registry, subject));
  std::erase_if(entries, [&](const Json& one) { return StringAt(one, "artifactType") != type; });
  return entries;
}

absl::StatusOr<std::string> ReadReferrer(Registry& registry, const Json& descriptor) {
  ASSIGN_OR_RETURN(const Digest digest, Digest::Parse(StringAt(descriptor, "digest")));
  ASSIGN_OR_RETURN(const std::string text, ReadVerified(registry, DocumentKind::kManifest, digest));
  ASSIGN_OR_RETURN(const Json manifest, ParseJson(text));
  const Json::array_t& files = ArrayAt(manifest, "layers");
  if (files.size() != 1) return absl::DataLossError("the artifact does not hold exactly one file");
  ASSIGN_OR_RETURN(const Digest file, Digest::Parse(StringAt(files.front(), "digest")));
  return ReadVerified(registry, DocumentKind::kArtifact, file);
}

absl::StatusOr<Digest> PushReferrer(Registry& registry, const Digest& subject, const Artifact& artifact) {
  ASSIGN_OR_RETURN(const std::string subject_text, ReadVerified(registry, DocumentKind::kManifest, subject));
  const std::string subject_type = StringAt(ParseJson(subject_text).value_or(Json()), "mediaType");
  const std::string no_config = "{}";
  RETURN_IF_ERROR(PushBlob(registry, no_config));
  RETURN_IF_ERROR(PushBlob(registry, artifact.content));
  const std::string manifest =
      Dump({{"schemaVersion", 2},
            {"mediaType", kOciManifest},
            {"artifactType", artifact.type},
            {"config", DescriptorOf("application/vnd.oci.empty.v1+json", no_config)},
            {"layers", Json::array({DescriptorOf(artifact.type, artifact.content)})},
            {"subject", DescriptorOf(subject_type.empty() ? kOciManifest : subject_type, subject_text)},
            {"annotations", artifact.annotations}});
  Digest digest = Digest::Of(manifest);
  ASSIGN_OR_RETURN(const HttpResponse pushed,
                   registry.CallForDocument("manifests/" + digest.ToString(), {"PUT", kOciManifest, manifest}));
  const bool registry_lists_it = !pushed.Header("oci-subject").empty();
  if (registry_lists_it) return digest;
  Json descriptor = DescriptorOf(kOciManifest, manifest);
  descriptor.update({{"artifactType", artifact.type}, {"annotations", artifact.annotations}});
  RETURN_IF_ERROR(AddUnderTag(registry, subject, descriptor));
  return digest;
}

}  // namespace cudagate::image

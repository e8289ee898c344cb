#include "kube/objects.h"

#include "absl/strings/escaping.h"

namespace cudagate::kube {

std::string PathOf(string_view api_version, string_view resource, string_view name_space, string_view name) {
  return absl::StrCat(api_version == "v1" ? "/api/" : "/apis/", api_version, name_space.empty() ? "" : "/namespaces/",
                      UrlEscape(name_space), "/", resource, name.empty() ? "" : "/", UrlEscape(name));
}

std::optional<ObjectRef> ControllerOf(const Json& object, const std::string& name_space) {
  for (const Json& owner : ArrayAt(object, "metadata", "ownerReferences")) {
    if (At(owner, "controller") != true) continue;
    return ObjectRef{StringAt(owner, "apiVersion"), StringAt(owner, "kind"), name_space, StringAt(owner, "name"),
                     StringAt(owner, "uid")};
  }
  return std::nullopt;
}

Workload WorkloadOf(const Client& client, const ObjectRef& owner) {
  const std::string type = absl::StrCat(owner.api_version, "/", owner.kind);
  if (!IsOneOf(type, {"apps/v1/ReplicaSet", "apps/v1/StatefulSet", "batch/v1/Job"})) return {owner};
  const std::string resource = absl::AsciiStrToLower(owner.kind) + "s";
  const Json object = client.Get(PathOf(owner.api_version, resource, owner.name_space, owner.name)).value_or(Json());
  const int64_t replicas = AsInteger(At(object, "spec", owner.kind == "Job" ? "parallelism" : "replicas"));
  // A StatefulSet is what people describe, whoever made it.
  return {owner.kind == "StatefulSet" ? owner : ControllerOf(object, owner.name_space).value_or(owner),
          static_cast<uint32_t>(std::clamp<int64_t>(replicas, 1, 100'000))};
}

std::string SecretData(const Json& secret, string_view key) {
  std::string text;
  absl::Base64Unescape(StringAt(secret, "data", key), &text);
  return text;
}

absl::Time TimeOf(const Json& timestamp) {
  absl::Time time;
  return absl::ParseTime(absl::RFC3339_full, AsString(timestamp), &time, nullptr) ? time : absl::InfinitePast();
}

std::string FormatMicroTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", time, absl::UTCTimeZone());
}

}  // namespace cudagate::kube

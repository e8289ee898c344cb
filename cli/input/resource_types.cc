#include "cli/input/resource_types.h"

#include "kube/objects.h"

namespace cudagate::cli {
namespace {

bool GoesBy(const Json& resource, const std::string& type) {
  if (absl::StrContains(StringAt(resource, "name"), '/') || At(resource, "namespaced") != true) return false;
  return StringAt(resource, "name") == type || absl::EqualsIgnoreCase(StringAt(resource, "kind"), type) ||
         Contains(AsStrings(At(resource, "shortNames")), type);
}

}  // namespace

absl::StatusOr<Json> GetObject(const kube::Client& client, string_view type, const std::string& name_space,
                               const std::string& name) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(absl::AsciiStrToLower(type), absl::MaxSplits('.', 1));
  const auto& [short_type, group] = parts;
  Strings versions;
  if (group.empty()) versions.emplace_back("v1");
  ASSIGN_OR_RETURN(const Json groups, client.Get("/apis"));
  for (const Json& offered : ArrayAt(groups, "groups")) {
    if (IsOneOf(group, {"", StringAt(offered, "name")}))
      versions.push_back(StringAt(offered, "preferredVersion", "groupVersion"));
  }
  for (const std::string& version : versions) {
    // An aggregated API that is down says nothing about the others.
    const Json listed = client.Get((version == "v1" ? "/api/" : "/apis/") + version).value_or(Json());
    for (const Json& resource : ArrayAt(listed, "resources")) {
      if (GoesBy(resource, short_type))
        return client.Get(kube::PathOf(version, StringAt(resource, "name"), name_space, name));
    }
  }
  return absl::NotFoundError("the cluster has no namespaced resource type " + Quoted(type));
}

}  // namespace cudagate::cli

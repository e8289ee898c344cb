#include "cli/input/resource_types.h"

#include "cli/input/pod_specs.h"
#include "kube/objects.h"

namespace cudagate::cli {
namespace {

// Not a subresource, such as pods/log.
bool IsNamespacedType(const Json& resource) {
  return !absl::StrContains(StringAt(resource, "name"), '/') && At(resource, "namespaced") == true;
}

bool GoesBy(const Json& resource, const std::string& type) {
  if (!IsNamespacedType(resource)) return false;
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

std::vector<ResourceType> CustomTypes(const kube::Client& client, Strings& left_out) {
  const absl::StatusOr<Json> groups = client.Get("/apis");
  if (!groups.ok()) {
    left_out.emplace_back("every custom kind");
    return {};
  }
  // A group's kinds need not all be in its preferred version.
  Strings versions;
  for (const Json& group : ArrayAt(*groups, "groups")) {
    AppendNew(versions, StringAt(group, "preferredVersion", "groupVersion"));
    for (const Json& version : ArrayAt(group, "versions")) AppendNew(versions, StringAt(version, "groupVersion"));
  }
  std::erase_if(versions, [](const std::string& version) { return version.empty() || IsBuiltIn(version); });
  std::vector<ResourceType> types;
  Strings known;
  for (const std::string& version : versions) {
    const absl::StatusOr<Json> listed = client.Get("/apis/" + version);
    if (!listed.ok()) {
      left_out.push_back("the kinds of " + version);
      continue;
    }
    for (const Json& resource : ArrayAt(*listed, "resources")) {
      const ResourceType type{version, StringAt(resource, "kind"), StringAt(resource, "name")};
      if (!IsNamespacedType(resource) || !Contains(ArrayAt(resource, "verbs"), "list") ||
          Contains(known, type.FullName()))
        continue;
      known.push_back(type.FullName());
      types.push_back(type);
    }
  }
  return types;
}

}  // namespace cudagate::cli

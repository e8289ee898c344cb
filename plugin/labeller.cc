#include "plugin/labeller.h"

#include "base/proto_json.h"
#include "compat/labels.h"
#include "kube/objects.h"
#include "serve/log.h"

namespace cudagate::plugin {

Json LabelPatch(const Json& node, const std::optional<NodeProfile>& profile) {
  Json patch;
  const auto want = [&](const char* section, const std::string& key, const std::string& value) {
    if (StringAt(node, "metadata", section, key) != value)
      patch["metadata"][section][key] = value.empty() ? Json() : Json(value);
  };
  for (const auto& [key, value] : compat::NodeLabels(profile.value_or(NodeProfile()))) want("labels", key, value);
  want("annotations", compat::kProfileAnnotation, profile ? ToStoredJson(*profile) : "");
  return patch;
}

absl::Status LabelNode(const kube::Client& client, const std::string& node_name,
                       const std::optional<NodeProfile>& profile) {
  const std::string path = kube::PathOf("v1", "nodes", "", node_name);
  ASSIGN_OR_RETURN(const Json node, client.Get(path + "?resourceVersion=0"));  // From the API server's cache.
  const Json patch = LabelPatch(node, profile);
  if (patch.is_null()) return absl::OkStatus();
  RETURN_IF_ERROR(client.Patch(path, kube::PatchType::kMerge, patch).status());
  serve::LogInfo(profile ? "labelled the node" : "withdrew the node's labels",
                 {{"class", profile ? compat::ClassOf(*profile) : ""}});
  return absl::OkStatus();
}

}  // namespace cudagate::plugin

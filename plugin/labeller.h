// Writes a node's labels and profile.
#pragma once

#include <optional>
#include <string>

#include "kube/client.h"
#include "proto/node_profile.pb.h"

namespace cudagate::plugin {

// The merge patch that makes `node` show `profile`, or withdraws our keys if there is none. Null if it already does.
Json LabelPatch(const Json& node, const std::optional<NodeProfile>& profile);

// Writes only if something differs.
absl::Status LabelNode(const kube::Client& client, const std::string& node_name,
                       const std::optional<NodeProfile>& profile);

}  // namespace cudagate::plugin

// Finds an object by the names that kubectl takes for its type.
#pragma once

#include <string>

#include "kube/client.h"

namespace cudagate::cli {

// `type` is a kind, a plural or a short name, perhaps with its group: "deploy", "pytorchjobs.kubeflow.org".
absl::StatusOr<Json> GetObject(const kube::Client& client, string_view type, const std::string& name_space,
                               const std::string& name);

}  // namespace cudagate::cli

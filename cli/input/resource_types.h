// The types of object that a cluster serves.
#pragma once

#include <string>
#include <vector>

#include "kube/client.h"

namespace cudagate::cli {

// `type` is a kind, a plural or a short name, perhaps with its group: "deploy", "pytorchjobs.kubeflow.org".
absl::StatusOr<Json> GetObject(const kube::Client& client, string_view type, const std::string& name_space,
                               const std::string& name);

struct ResourceType {
  // "pytorchjobs.kubeflow.org"
  std::string FullName() const { return absl::StrCat(plural, ".", api_version.substr(0, api_version.find('/'))); }

  std::string api_version;
  std::string kind;
  std::string plural;
};

// The namespaced types that are not Kubernetes' own. `left_out` gains the groups that do not answer.
std::vector<ResourceType> CustomTypes(const kube::Client& client, Strings& left_out);

}  // namespace cudagate::cli

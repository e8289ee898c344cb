// References to objects, their paths and their owners.
#pragma once

#include <optional>
#include <string>

#include "kube/client.h"

namespace cudagate::kube {

struct ObjectRef {
  std::string api_version;
  std::string kind;
  std::string name_space;
  std::string name;
  std::string uid;
};

// "/api/v1/namespaces/NS/pods/NAME". An empty namespace or name is left out.
std::string PathOf(string_view api_version, string_view resource, string_view name_space, string_view name = "");

std::optional<ObjectRef> ControllerOf(const Json& object, const std::string& name_space);

struct Workload {
  ObjectRef top;          // The Deployment of a ReplicaSet, the CronJob of a Job, and otherwise the owner itself.
  uint32_t replicas = 1;  // The pods that the owner wants at a time, where that can be read.
};

Workload WorkloadOf(const Client& client, const ObjectRef& owner);
inline ObjectRef TopOwner(const Client& client, const ObjectRef& owner) { return WorkloadOf(client, owner).top; }

// Empty if the Secret lacks it.
std::string SecretData(const Json& secret, string_view key);

// The infinite past for what is no timestamp.
absl::Time TimeOf(const Json& timestamp);
std::string FormatMicroTime(absl::Time time);

}  // namespace cudagate::kube

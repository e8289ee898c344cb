// Finds the cluster and the user's credentials as kubectl does. No error quotes a credential.
#pragma once

#include <map>
#include <string>

#include "kube/client.h"

namespace cudagate::cli {

struct Connection {
  kube::Config config;
  std::string name_space = "default";
};

class Kubeconfig {
 public:
  // Reads `path`; if that is empty, the files of $KUBECONFIG or ~/.kube/config, as far as they exist.
  static absl::StatusOr<Kubeconfig> Load(const std::string& path);

  Strings ContextNames() const;

  // An empty `context` is the current one, or the service account where there is no kubeconfig but a pod.
  // It runs the user's exec plugin.
  absl::StatusOr<Connection> Connect(const std::string& context) const;

 private:
  using Entries = std::map<std::string, Json>;

  absl::Status Merge(const std::string& path);

  Entries clusters_;
  Entries users_;
  Entries contexts_;
  std::string current_context_;
};

}  // namespace cudagate::cli

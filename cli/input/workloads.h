// The GPU workloads that a cluster has.
#pragma once

#include <string>
#include <vector>

#include "cli/input/subject.h"

namespace cudagate::cli {

// The pods that have not ended, under their top owners, and the templates of built-in workloads that have no pod yet:
// a CronJob between runs, or a Deployment whose pods are denied. An empty `name_space` is all of them.
absl::StatusOr<std::vector<Subject>> ListWorkloads(const kube::Client& client, const std::string& name_space,
                                                   PodParser& parser);

// "3 GPU workloads in all namespaces: fails 1, runs 2"
std::string Summary(const std::string& name_space, const std::map<std::string, int>& tally);

}  // namespace cudagate::cli

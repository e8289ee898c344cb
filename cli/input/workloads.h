// The GPU workloads that a cluster has.
#pragma once

#include <string>
#include <vector>

#include "cli/input/subject.h"

namespace cudagate::cli {

struct Workloads {
  std::vector<Subject> subjects;
  Strings left_out;  // The kinds that could not be listed or judged. Their pods are covered all the same.
};

// The pods that have not ended, under their top owners, and the templates of workloads of any kind that have no pod
// now: a CronJob between runs, a suspended PyTorchJob, or a Deployment whose pods are denied. An empty `name_space` is
// all of them.
absl::StatusOr<Workloads> ListWorkloads(const kube::Client& client, const std::string& name_space, PodParser& parser);

// "3 GPU workloads in all namespaces: fails 1, runs 2", and then what was left out.
void PrintSummary(const std::string& name_space, const std::map<std::string, int>& tally, const Strings& left_out);

}  // namespace cudagate::cli

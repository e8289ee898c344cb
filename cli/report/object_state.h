// What the cluster itself says about a pod or a workload, a line a fact.
#pragma once

#include "kube/client.h"

namespace cudagate::cli {

Strings StateOfPod(const Json& pod);
Strings StateOfWorkload(const Json& workload);

// The latest of each reason among the warnings and cudagate's own events, unless `lines` has its message already.
// None if the user may not list events.
void AddNotableEvents(const kube::Client& client, const Json& object, Strings& lines);

}  // namespace cudagate::cli

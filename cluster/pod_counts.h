// Counts each GPU pod once, when its fate is settled.
#pragma once

#include "cluster/decider.h"

namespace cudagate::cluster {

void CountPod(const policy::Pod& pod, const Decided& decided, const policy::Explanation& explanation);

}  // namespace cudagate::cluster

// Keeps a pod off the nodes where it fails, by adding to its required node affinity.
#pragma once

#include <vector>

#include "policy/fleet.h"
#include "policy/pod_judge.h"

namespace cudagate::policy {

using Steering = std::vector<kube::Expression>;

// NotIn expressions: they let an autoscaler add a node that has no labels yet. First the capabilities and CUDA
// versions that always fail, in the cluster or not, then the failing classes and pools. Deterministic.
// Nodes without our labels go by gpu-feature-discovery's, and as a last resort by name.
Steering SteeringFor(const Pod& pod, const PodJudge& judge, const Fleet& fleet);

// The pod's terms with `steering` appended to each, since a gated pod accepts no other change. Idempotent.
Json::array_t SteeredTerms(const Json::array_t& terms, const Steering& steering);

// The JSON Patch that gives `pod` these expressions, and our gate if `hold`.
Json::array_t CreationPatch(const Json& pod, const Steering& steering, bool hold);

// Sets aside every expression that steering could have added.
kube::Placement WithoutSteering(kube::Placement placement, const Strings& pool_labels = {});

}  // namespace cudagate::policy

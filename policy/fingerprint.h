// Digests by which judges and decisions are remembered.
#pragma once

#include "policy/pod.h"

namespace cudagate::policy {

// Equal for containers that get the same verdicts with one image. `annotations` are our own on its pod.
std::string FingerprintOf(const compat::Container& spec, const StringMap& annotations);

// Equal for pods that get the same decision, given the same images and mode.
std::string FingerprintOf(const Pod& pod);

}  // namespace cudagate::policy

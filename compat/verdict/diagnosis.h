// What a crash means on the node where it happened, and whether a verdict had foretold one.
#pragma once

#include "compat/facts/crashes.h"
#include "compat/inputs/node.h"
#include "proto/verdict.pb.h"

namespace cudagate::compat {

enum class Prediction {
  kNoCrash,
  kCrashOrCpu,  // It may as well go on without the GPU.
  kCrash,
};

// These take a verdict on one node.
Prediction PredictionOf(const Verdict& verdict);
// container "NAME" ended with "ERROR" on GPU with DRIVER: MEANING. Fix: FIX [CODE]
std::string Diagnose(string_view container, const KnownCrash& crash, const Node* node, const Verdict& verdict);

// For a container that has lately crashed on such nodes. `crash` has a kind.
Finding LikelyToCrashAgain(const KnownCrash& crash, const Node& node);

}  // namespace cudagate::compat

// Admission's decision on a pod, with the verdict of each container on each class behind it. No I/O.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/connect/inventory.h"
#include "policy/decision.h"

namespace cudagate::cli {

struct Assessment {
  struct Container {
    std::string name;
    std::string image;
    std::map<std::string, compat::Outcome> by_class;
    Verdict verdict;  // Over all of the candidates.
  };
  struct Fit {
    int nodes = 0;
    compat::Outcome outcome = compat::Outcome::kRuns;
  };

  // The candidates on which it is not certain to fail.
  int UsableNodes() const;
  // The worst over the classes, whatever admission makes of it. Unknown without any.
  compat::Outcome WorstFit() const;
  Strings FindingCodes() const;
  // "denied", "steered" or "admitted"
  const char* Admission() const;

  compat::Outcome outcome = compat::Outcome::kRuns;  // kFails exactly if admission denies the pod.
  webhook::Decision decision;
  std::string waiver;                  // Why admission would only warn, whatever it found. Usually empty.
  std::map<std::string, Fit> classes;  // The candidates that have a profile.
  std::vector<Container> containers;
  Strings unknowns;  // What could not be judged, and why.
  Strings notes;     // On how the pod is written, as on its annotations.
};

// As in the mode `enforce`. A pod with a node name is judged on that node.
Assessment Assess(const webhook::Pod& pod, const webhook::ImageStates& images, const Inventory& inventory);

}  // namespace cudagate::cli

// The judge: a pure function of image, container and node, for the CLI, admission and binding alike.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compat/verdict/rules.h"

namespace cudagate::compat {

enum class Outcome { kRuns, kWarns, kUnknown, kFails };

// "runs", "warns", "unknown" or "fails".
const char* NameOf(Outcome outcome);

struct Ruling {
  struct Entry {
    Sighting sighting;  // Fatal only if the whole ruling is kFails.
    const Workload* workload = nullptr;
    Gpu gpu;
  };

  Outcome outcome = Outcome::kRuns;
  std::vector<Entry> entries;
  bool too_intricate = false;
};

// Analyses the container once, to be ruled on for any number of nodes. Immutable, so threads may share it.
// Rulings point into the judge, and must not outlive it.
class Judge {
 public:
  Judge(const ImageVariants& image, Container container);
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;

  // A node fails if one of its GPUs fails at every plausible value of the facts that are unknown.
  Ruling Rule(const Node& node) const;
  // The same outcome, found faster.
  bool Fails(const Node& node) const;

  const Container& container() const { return container_; }
  const Strings& architectures() const { return architectures_; }
  const Landmarks& landmarks() const { return landmarks_; }

 private:
  // Empty if the image has no variant for the node.
  std::vector<const Workload*> WorkloadsFor(const Node& node) const;
  Ruling RuleWrongPlatform(const Node& node) const;
  void RuleGpu(const Workload& workload, const Node& node, const Gpu& gpu, bool fails, Ruling& ruling) const;
  bool GpuFails(const Node& node, const Gpu& gpu) const;

  Container container_;
  Strings architectures_;  // Empty if unknown.
  std::map<std::string, Workload> workloads_;
  Landmarks landmarks_;
};

}  // namespace cudagate::compat

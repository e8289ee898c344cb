// What a change of hardware does to each workload. No I/O.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/input/subject.h"
#include "cli/report/change.h"
#include "cli/report/pod_report.h"

namespace cudagate::cli {

// On the changed nodes of one class.
struct Effect {
  // From bad to good.
  enum class Kind { kBreaks, kUnknown, kWarns, kMends };

  const char* Name() const;

  Kind kind = Kind::kBreaks;
  const Subject* subject = nullptr;
  std::string node_class;
  int pods = 0;          // That are on those nodes now.
  int usable_after = 0;  // In the whole cluster.
  PodReport cause;       // After the change, or before it for what is mended.
};

class Forecast {
 public:
  struct Step {
    std::string node_class;
    Change change;
    std::unique_ptr<Inventory> before;  // Each has only the nodes that change.
    std::unique_ptr<Inventory> after;
  };

  // `selected` names the nodes that get `hardware`. `inventory` must outlive it.
  Forecast(const Inventory& inventory, const std::set<std::string>& selected, const Hardware& hardware);

  const std::vector<Step>& steps() const { return steps_; }

  // Whether the workload could use a node that changes, before or after. If not, its images need not be read.
  bool Concerns(const Subject& subject) const;

  // They point to `subject`. Empty if nothing changes for it.
  std::vector<Effect> EffectsOn(const Subject& subject, const ReadImages& images) const;

 private:
  // The pod that would replace it, which is steered afresh.
  policy::Pod Successor(const Subject& subject) const;

  const Inventory& inventory_;
  std::vector<Step> steps_;
  std::unique_ptr<Inventory> whole_after_;
};

}  // namespace cudagate::cli

// Decides on pods with the present fleet and modes, and remembers the result until those change. Thread-safe.
#pragma once

#include <memory>

#include "base/cache.h"
#include "cluster/catalog.h"
#include "cluster/crash_watch.h"
#include "cluster/fleet_watch.h"
#include "cluster/modes.h"
#include "policy/explanation.h"

namespace cudagate::cluster {

// A decision, with what it rests on.
struct Decided {
  ImageStates images;
  std::vector<policy::CrashesByClass> crashes;  // By container, or empty.
  compat::Mode mode = compat::Mode::kEnforce;
  std::shared_ptr<const policy::Decision> decision;
  policy::Grounds grounds;  // The caller knows whether the tags are fresh.
  std::string key;          // Equal for equal decisions.
};

class Decider {
 public:
  // The arguments must outlive it.
  Decider(const FleetWatch& nodes, const Modes& modes, const CrashWatch& crashes, const Clock& clock)
      : nodes_(nodes),
        modes_(modes),
        crashes_(crashes),
        clock_(clock),
        judges_(100, absl::Minutes(10), clock),
        decisions_(kMostDecisions, kDecisionLifetime, clock),
        explanations_(kMostDecisions, kDecisionLifetime, clock) {}

  Decided DecideOn(const policy::Pod& pod, ImageStates images);
  // Apart, since the words cost more than the decision, and a mutation needs none.
  std::shared_ptr<const policy::Explanation> Explain(const policy::Pod& pod, const Decided& decided);
  // By the image alone, whatever has crashed. The pod has one GPU container.
  Verdict VerdictOn(const policy::Pod& pod, const ImageState& image, const policy::NodeClass& node_class);

 private:
  static constexpr size_t kMostDecisions = 4000;
  // Short, since nodes that have left stop counting without any event.
  static constexpr absl::Duration kDecisionLifetime = absl::Minutes(5);

  std::vector<policy::CrashesByClass> CrashesOf(const policy::Pod& pod, const ImageStates& images) const;
  policy::PodJudge JudgeOf(const policy::Pod& pod, const Decided& decided);

  const FleetWatch& nodes_;
  const Modes& modes_;
  const CrashWatch& crashes_;
  const Clock& clock_;
  Cache<std::shared_ptr<policy::RememberingJudge>> judges_;
  Cache<std::shared_ptr<const policy::Decision>> decisions_;
  // Each with the decision that it explains, which may since have been made anew under the same key.
  Cache<std::pair<std::shared_ptr<const policy::Decision>, std::shared_ptr<const policy::Explanation>>> explanations_;
};

}  // namespace cudagate::cluster

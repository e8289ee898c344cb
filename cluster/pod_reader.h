// Reads a pod with what it only names: its resource claims, its namespace's label, its rules, and a template's service
// account. Thread-safe.
#pragma once

#include "cluster/claims.h"
#include "cluster/watches/fleet_watch.h"
#include "cluster/watches/modes.h"
#include "cluster/watches/rule_watch.h"
#include "policy/pod/pod.h"

namespace cudagate::cluster {

class PodReader {
 public:
  // How its claims are read. A claim's allocation may end at any time, and a template may be replaced.
  enum class Claiming {
    kToFollow,  // What was lately read serves.
    kToJudge,   // Anew.
    kToBind,    // Anew, and with the claims that were made for it.
  };

  // All but `client` must outlive it.
  PodReader(const kube::Client& client, const policy::Settings& settings, const Modes& modes, const FleetWatch& nodes,
            const RuleWatch& rules);

  // What cannot be read by `deadline` is left out.
  policy::Pod ReadPod(const Json& object, const std::string& name_space, absl::Time deadline,
                      Claiming claiming = Claiming::kToJudge);
  // The pod of its template, with the tolerations that admission may give the real ones.
  policy::Pod ReadWorkload(const Json& object, const std::string& name_space, absl::Time deadline);
  // Without those, which is how Kueue sees it.
  policy::Pod ReadWorkloadAsWritten(const Json& object, const std::string& name_space, absl::Time deadline);

 private:
  const kube::Client client_;
  const policy::Settings& settings_;
  const Modes& modes_;
  const FleetWatch& nodes_;
  const RuleWatch& rules_;
  Claims claims_;
};

}  // namespace cudagate::cluster

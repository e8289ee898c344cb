#include "webhook/decision.h"

namespace cudagate::webhook {
namespace {

// The API server cuts warnings short once they pass 4,096 bytes in all.
constexpr size_t kMostWarnings = 4;

Candidates CandidatesOf(const Pod& pod, const Fleet& fleet, absl::Time now) {
  if (!pod.node_name.empty()) {
    const std::shared_ptr<const NodeClass> node_class = fleet.ClassOfNode(pod.node_name);
    return node_class ? Candidates{.groups = {{node_class, 1}}} : Candidates{.unprofiled = 1};
  }
  // Our expressions look like a user's own. They rule out only nodes that fail, so they change
  // nothing here unless they leave none.
  const Candidates candidates = fleet.CandidatesFor(pod.placement, now);
  return candidates.empty() ? fleet.CandidatesFor(WithoutSteering(pod.placement), now) : candidates;
}

// As many whole lines as fit.
std::string JoinLines(const Strings& lines) {
  std::string joined;
  for (const std::string& line : lines) {
    if (joined.empty()) {
      joined = Shorten(line, compat::kLongestLine);
    } else if (joined.size() + line.size() + 2 <= compat::kLongestLine) {
      absl::StrAppend(&joined, "; ", line);
    }
  }
  return joined;
}

}  // namespace

Decision Decide(const Pod& pod, compat::Mode mode, const PodJudge& judge, const Fleet& fleet, absl::Time now) {
  const bool enforced = mode == compat::Mode::kEnforce && !pod.tied_to_its_node;
  if (enforced && !pod.annotation_errors.empty()) return {JoinLines(pod.annotation_errors), pod.annotation_warnings};

  const Candidates candidates = pod.containers.empty() ? Candidates() : CandidatesOf(pod, fleet, now);
  const bool any_present = std::ranges::any_of(candidates.groups, &Candidates::Group::present);
  std::vector<compat::NodeGroup> groups;
  std::vector<compat::NodeGroup> fitting;
  bool all_fail = !candidates.groups.empty() && candidates.unprofiled == 0;
  for (const auto& [node_class, present] : candidates.groups) {
    const bool fails = judge.Fails(node_class->key, node_class->node);
    all_fail &= fails;
    if (present == 0 && any_present) continue;
    groups.push_back({node_class->node, std::max(present, 1), pod.node_name.empty() ? "" : "node " + pod.node_name});
    if (!fails) fitting.push_back(groups.back());
  }
  const PodJudge::Lines lines = judge.Explain(groups);
  if (enforced && all_fail && (!pod.HasForeignGate() || judge.Fails("any node", {}))) {
    return {JoinLines(lines.fatal), pod.annotation_warnings};
  }

  Decision decision{.warnings = pod.annotation_errors};
  const auto warn = [&](const Strings& more) {
    decision.warnings.insert(decision.warnings.end(), more.begin(), more.end());
  };
  if (enforced && pod.node_name.empty() && !pod.containers.empty()) decision.steering = SteeringFor(pod, judge, fleet);
  if (!decision.steering.empty() && !fitting.empty() && fitting.size() < groups.size()) {
    decision.steering_cause = JoinLines(lines.fatal);
    warn(judge.Explain(fitting).other);
  } else {
    warn(lines.fatal);
    warn(lines.other);
  }
  if (enforced && pod.needs_profiled_node && pod.node_name.empty() && groups.empty()) {
    warn(
        {"no node that this pod may use has a cudagate profile, so its cudagate.io annotations keep it pending until "
         "one does"});
  }
  warn(pod.annotation_warnings);
  decision.warnings.resize(std::min(decision.warnings.size(), kMostWarnings));
  return decision;
}

}  // namespace cudagate::webhook

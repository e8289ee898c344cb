#include "policy/decision.h"

namespace cudagate::webhook {
namespace {

// The API server cuts warnings short once they pass 4,096 bytes in all.
constexpr size_t kMostWarnings = 4;

Candidates CandidatesOf(const Pod& pod, const Fleet& fleet, absl::Time now) {
  if (!pod.node_name.empty()) return fleet.OnlyNode(pod.node_name);
  // Our expressions look like a user's own. They rule out only nodes that fail, so they change
  // nothing here unless they leave none.
  const Candidates candidates = fleet.CandidatesFor(pod.placement, now);
  return candidates.empty() ? fleet.CandidatesFor(WithoutSteering(pod.placement, fleet.pool_labels()), now)
                            : candidates;
}

// The candidates that messages speak of, and whether any candidate at all is left for the pod.
struct Survey {
  PodJudge::Groups groups;
  PodJudge::Groups fitting;
  bool all_fail = false;
};

Survey SurveyOf(const Pod& pod, const Candidates& candidates, const PodJudge& judge) {
  Survey survey{.all_fail = !candidates.empty() && candidates.unprofiled == 0};
  const auto add = [&](const NodeClass& node_class, bool mentioned, int count, std::string name) {
    const bool fails = judge.Fails(node_class.key, node_class.node);
    survey.all_fail &= fails;
    if (!mentioned) return;
    survey.groups.Add(node_class.key, {node_class.node, count, std::move(name)});
    if (!fails) survey.fitting.Add(node_class.key, survey.groups.list.back());
  };
  const bool any_present = std::ranges::any_of(candidates.groups, &Candidates::Group::present);
  for (const auto& [node_class, present] : candidates.groups) {
    add(*node_class, present > 0 || !any_present, std::max(present, 1),
        pod.node_name.empty() ? "" : "node " + pod.node_name);
  }
  for (const std::shared_ptr<const NodeClass>& pool : candidates.pools) {
    const auto& label = *pool->labels.begin();
    const bool has_nodes = std::ranges::any_of(candidates.groups, [&](const Candidates::Group& group) {
      return group.present > 0 && Contains(group.node_class->labels, label);
    });
    add(*pool, !has_nodes && !candidates.empty(), 1, "the pool " + label.second);
  }
  return survey;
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

  const auto [groups, fitting, all_fail] =
      pod.containers.empty() ? Survey() : SurveyOf(pod, CandidatesOf(pod, fleet, now), judge);
  const PodJudge::Lines lines = judge.Explain(groups);
  const bool may_meet_other_nodes = pod.node_name.empty() && (pod.HasForeignGate() || fleet.IsOpenEnded());
  if (enforced && all_fail && (!may_meet_other_nodes || judge.Fails("any node", {}))) {
    return {JoinLines(lines.fatal), pod.annotation_warnings, lines.findings};
  }

  Decision decision{
      .warnings = pod.annotation_errors, .findings = lines.findings, .too_intricate = lines.too_intricate};
  const auto warn = [&](const Strings& more) {
    decision.warnings.insert(decision.warnings.end(), more.begin(), more.end());
  };
  if (enforced && pod.node_name.empty() && !pod.containers.empty()) decision.steering = SteeringFor(pod, judge, fleet);
  if (!decision.steering.empty() && !fitting.list.empty() && fitting.list.size() < groups.list.size()) {
    decision.steering_cause = JoinLines(lines.fatal);
    warn(judge.Explain(fitting).other);
  } else {
    warn(lines.fatal);
    warn(lines.other);
  }
  if (enforced && pod.needs_profiled_node && pod.node_name.empty() && groups.list.empty() && !fleet.CanGrow()) {
    warn(
        {"no node that this pod may use has a cudagate profile, so its cudagate.io annotations keep it pending until "
         "one does"});
  }
  warn(pod.annotation_warnings);
  decision.warnings.resize(std::min(decision.warnings.size(), kMostWarnings));
  return decision;
}

}  // namespace cudagate::webhook

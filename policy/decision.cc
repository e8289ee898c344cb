#include "policy/decision.h"

#include <ranges>

namespace cudagate::policy {
namespace {

using compat::Outcome;

Candidates CandidatesOf(const Pod& pod, const Fleet& fleet, absl::Time now) {
  if (!pod.node_name.empty()) return fleet.OnlyNode(pod.node_name);
  // Our expressions look like a user's own. They rule out only nodes that fail, so they change
  // nothing here unless they leave none.
  const Candidates candidates = fleet.CandidatesFor(pod.placement, now);
  return candidates.empty() ? fleet.CandidatesFor(WithoutSteering(pod.placement, fleet.pool_labels()), now)
                            : candidates;
}

std::vector<ClassResult> ClassesAmong(const Candidates& candidates) {
  std::vector<ClassResult> classes;
  if (candidates.empty()) return classes;
  const bool any_present = std::ranges::any_of(candidates.groups, &Candidates::Group::present);
  for (const auto& [node_class, present] : candidates.groups)
    classes.push_back({.node_class = node_class, .nodes = present, .mentioned = present > 0 || !any_present});
  for (const std::shared_ptr<const NodeClass>& pool : candidates.pools) {
    const bool has_nodes = std::ranges::any_of(candidates.groups, [&](const Candidates::Group& group) {
      return group.present > 0 && Contains(group.node_class->labels, *pool->labels.begin());
    });
    classes.push_back({.node_class = pool, .is_pool = true, .mentioned = !has_nodes});
  }
  return classes;
}

void JudgeClass(const Pod& pod, const PodJudge& judge, ClassResult& result) {
  const NodeClass& node_class = *result.node_class;
  for (const auto& container : judge.containers())
    result.by_container.push_back(container->OutcomeOn(node_class.key, node_class.node));
  result.outcome =
      pod.any_container_suffices ? std::ranges::min(result.by_container) : std::ranges::max(result.by_container);
  result.ruled_out = judge.RulesOut(node_class.key, node_class.node);
}

bool HasNowhereToRun(const Pod& pod, const PodJudge& judge, const Fleet& fleet, const Decision& decision) {
  if (!decision.has_candidates || decision.unprofiled > 0 ||
      !std::ranges::all_of(decision.classes, &ClassResult::ruled_out))
    return false;
  const bool may_meet_other_nodes = pod.node_name.empty() && (pod.HasForeignGate() || fleet.IsOpenEnded());
  return !may_meet_other_nodes || judge.RulesOut("any node", {});
}

Outcome OutcomeOfAdmitted(const Pod& pod, const Decision& decision) {
  Outcome outcome = pod.annotation_errors.empty() && pod.annotation_warnings.empty() ? Outcome::kRuns : Outcome::kWarns;
  if (pod.containers.empty()) return outcome;
  if (decision.classes.empty() || (decision.UsableNodes() == 0 && decision.unprofiled > 0)) return Outcome::kUnknown;
  bool any_is_better = decision.unprofiled > 0;
  for (const ClassResult& result : decision.classes) {
    const bool is_bad = result.outcome == Outcome::kFails || result.outcome == Outcome::kLikelyFails;
    outcome = std::max(outcome, is_bad ? Outcome::kWarns : result.outcome);
    any_is_better |= !is_bad;
  }
  if (!any_is_better &&
      Contains(decision.classes | std::views::transform(&ClassResult::outcome), Outcome::kLikelyFails))
    return Outcome::kLikelyFails;
  return outcome;
}

// Marks the classes to avoid, and returns those that are left. It avoids none unless a candidate is left.
std::vector<const NodeClass*> AvoidLikelyFailures(const PodJudge& judge, Avoidance avoidance, Decision& decision) {
  std::vector<const NodeClass*> left;
  if (avoidance == Avoidance::kOff) return left;
  const auto is_doubtful = [&](const ClassResult& one) {
    return judge.AdvisesAgainst(one.node_class->key, one.node_class->node);
  };
  for (const ClassResult& result : decision.classes) {
    // A preference makes no autoscaler add a node.
    const bool can_take_it = result.nodes > 0 || (avoidance == Avoidance::kRequire && result.is_pool);
    if (can_take_it && !is_doubtful(result)) left.push_back(result.node_class.get());
  }
  for (ClassResult& result : decision.classes)
    result.avoided = !left.empty() && !result.ruled_out && is_doubtful(result);
  return left;
}

void Steer(const Pod& pod, const PodJudge& judge, const Fleet& fleet, Decision& decision) {
  // Another gate's owner may yet narrow the candidates to those that a requirement would exclude.
  Avoidance avoidance = fleet.settings().avoid_likely_failures;
  if (avoidance == Avoidance::kRequire && pod.HasForeignGate()) avoidance = Avoidance::kPrefer;
  const std::vector<const NodeClass*> left = AvoidLikelyFailures(judge, avoidance, decision);
  std::vector<const NodeClass*> avoided;
  for (const ClassResult& result : decision.classes) {
    if (result.avoided) avoided.push_back(result.node_class.get());
  }
  decision.steering.required = ExclusionsFor(pod, judge, fleet, avoidance == Avoidance::kRequire && !avoided.empty());
  if (avoidance == Avoidance::kPrefer && !avoided.empty()) decision.steering.preferred = PreferencesFor(left, avoided);
  const auto any_mentioned = [&](bool shunned) {
    return std::ranges::any_of(decision.classes, [&](const ClassResult& one) {
      return one.mentioned && (one.ruled_out || one.avoided) == shunned;
    });
  };
  if (!decision.steering.empty() && any_mentioned(true) && any_mentioned(false))
    decision.action = Decision::Action::kSteer;
  decision.awaits_profiled_node = pod.needs_profiled_node && decision.classes.empty() && !fleet.CanGrow();
}

}  // namespace

int Decision::UsableNodes() const {
  int usable = 0;
  for (const ClassResult& result : classes) usable += result.outcome == Outcome::kFails ? 0 : result.nodes;
  return usable;
}

Decision Decide(const Pod& pod, compat::Mode mode, const PodJudge& judge, const Fleet& fleet, absl::Time now) {
  const Candidates candidates = pod.containers.empty() ? Candidates() : CandidatesOf(pod, fleet, now);
  Decision decision{
      .has_candidates = !candidates.empty(), .classes = ClassesAmong(candidates), .unprofiled = candidates.unprofiled};
  for (ClassResult& result : decision.classes) JudgeClass(pod, judge, result);
  const bool enforced = mode == compat::Mode::kEnforce && !pod.tied_to_its_node;
  if (enforced && (!pod.annotation_errors.empty() || HasNowhereToRun(pod, judge, fleet, decision))) {
    decision.action = Decision::Action::kDeny;
    decision.outcome = Outcome::kFails;
    return decision;
  }
  decision.outcome = OutcomeOfAdmitted(pod, decision);
  if (enforced && pod.node_name.empty() && !pod.containers.empty()) Steer(pod, judge, fleet, decision);
  return decision;
}

}  // namespace cudagate::policy

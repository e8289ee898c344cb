#include "cli/report/forecast.h"

#include <set>

namespace cudagate::cli {
namespace {

// A pool counts as one node.
int RoomIn(const PodReport& report) {
  const auto is_usable_pool = [](const policy::ClassResult& one) {
    return one.is_pool && one.outcome != compat::Outcome::kFails;
  };
  return report.decision.UsableNodes() +
         static_cast<int>(std::ranges::count_if(report.decision.classes, is_usable_pool));
}

bool HasNewFindings(const PodReport& before, const PodReport& after) {
  const Strings known = before.FindingCodes();
  if (after.WorstFit() == compat::Outcome::kLikelyFails && before.WorstFit() < after.WorstFit()) return true;
  return std::ranges::any_of(after.FindingCodes(), [&](const std::string& code) { return !Contains(known, code); });
}

std::optional<Effect> Compare(PodReport before, PodReport after, const std::string& unsupported) {
  const int usable = unsupported.empty() ? RoomIn(after) : 0;
  if (usable < RoomIn(before)) {
    if (!unsupported.empty()) {
      after = {.notes = {unsupported}};
    } else if (after.classes.empty()) {
      after = {.notes = {"its selector or affinity does not match the nodes' new labels"}};
    }
    return Effect{.kind = Effect::Kind::kBreaks, .cause = after};
  }
  if (usable == 0) return std::nullopt;
  if (after.WorstFit() == compat::Outcome::kUnknown) return Effect{.kind = Effect::Kind::kUnknown, .cause = after};
  if (usable > RoomIn(before)) {
    if (before.classes.empty()) before = {.notes = {"its selector or affinity matches only the nodes' new labels"}};
    return Effect{.kind = Effect::Kind::kMends, .cause = before};
  }
  if (HasNewFindings(before, after)) return Effect{.kind = Effect::Kind::kWarns, .cause = after};
  return std::nullopt;
}

}  // namespace

const char* Effect::Name() const {
  constexpr const char* kNames[] = {"breaks", "unknown", "warns", "mends"};
  return kNames[static_cast<size_t>(kind)];
}

Forecast::Forecast(const Inventory& inventory, const Selection& selected, const Hardware& hardware)
    : inventory_(inventory) {
  std::set<std::string> names;
  for (const Json& node : selected.nodes) names.insert(StringAt(node, "metadata", "name"));
  Json::array_t whole;
  for (const auto& [name, members] : inventory.classes()) {
    Inventory::Class chosen{members.profile};
    for (const Json& node : members.nodes)
      (names.contains(StringAt(node, "metadata", "name")) ? chosen.nodes : whole).push_back(node);
    if (chosen.nodes.empty()) continue;
    const Change change = Change::Of(chosen, hardware);
    if (change.unsupported.empty()) std::ranges::copy(change.nodes, std::back_inserter(whole));
    steps_.push_back(
        {name, static_cast<int>(chosen.nodes.size()), change, InventoryOf(chosen.nodes), InventoryOf(change.nodes)});
  }
  for (const policy::Pool& pool : selected.pools_at_zero) {
    const Change change = Change::Of(pool, hardware);
    policy::Pool changed = pool;
    changed.profile = change.profile;
    steps_.push_back({"pool/" + pool.value, 0, change, InventoryOf({}, {pool}), InventoryOf({}, {changed})});
  }
  whole_after_ = InventoryOf(whole);
}

Forecast::Forecast(const Inventory& inventory, const Change& addition, int count) : inventory_(inventory) {
  steps_.push_back({"new", count, addition, nullptr, InventoryOf(addition.nodes)});
  Json::array_t whole;
  for (const auto& [name, members] : inventory.classes()) std::ranges::copy(members.nodes, std::back_inserter(whole));
  whole_after_ = InventoryOf(whole);
}

std::unique_ptr<Inventory> Forecast::InventoryOf(const Json::array_t& nodes, std::vector<policy::Pool> pools) const {
  return std::make_unique<Inventory>(
      policy::Settings{.gpu_resources = inventory_.settings().gpu_resources, .pools = std::move(pools)}, nodes);
}

policy::Pod Forecast::Successor(const Subject& subject) const {
  policy::Pod pod = subject.pod;
  if (!subject.pods_by_node.empty()) pod.placement = inventory_.Unsteered(pod.placement);
  return pod;
}

bool Forecast::Concerns(const Subject& subject) const {
  const kube::Placement placement = Successor(subject).placement;
  const auto may_use = [&](const std::unique_ptr<Inventory>& part) {
    return part && !part->fleet().CandidatesFor(placement, subject.pod.gpu_resources, absl::Now()).empty();
  };
  return !subject.pod.containers.empty() &&
         std::ranges::any_of(steps_, [&](const Step& step) { return may_use(step.before) || may_use(step.after); });
}

std::optional<Effect> Forecast::EffectOfChange(const Step& step, const Subject& subject,
                                               const ReadImages& images) const {
  const policy::Pod pod = Successor(subject);
  const PodReport before = ReportOn(pod, images, *step.before);
  // Steering keeps a pod only off nodes where it fails, so this exclusion is its author's.
  if (RoomIn(before) > 0 && ReportOn(subject.pod, images, *step.before).classes.empty()) return std::nullopt;
  std::optional<Effect> effect = Compare(before, ReportOn(pod, images, *step.after), step.change.unsupported);
  if (!effect) return effect;
  for (const auto& [node, pods] : subject.pods_by_node)
    effect->pods += step.before->ClassOfNode(node).empty() ? 0 : pods;
  return effect;
}

std::optional<Effect> Forecast::EffectOfAddition(const Step& step, const Subject& subject,
                                                 const ReadImages& images) const {
  if (!step.change.unsupported.empty()) return std::nullopt;
  const policy::Pod pod = Successor(subject);
  const PodReport now = ReportOn(pod, images, inventory_);
  PodReport there = ReportOn(pod, images, *step.after);
  if (RoomIn(there) == 0) {
    if (there.classes.empty() || RoomIn(now) == 0) return std::nullopt;
    there.notes = {"it keeps the nodes that it has, but only enforce would keep it off the new ones"};
    return Effect{.kind = Effect::Kind::kBreaks, .cause = there};
  }
  Effect effect{.kind = Effect::Kind::kWarns, .usable_after = step.nodes, .cause = there};
  if (there.WorstFit() == compat::Outcome::kUnknown) {
    effect.kind = Effect::Kind::kUnknown;
  } else if (RoomIn(now) == 0) {
    effect.kind = Effect::Kind::kMends;
    effect.cause = now;
  } else if (there.WorstFit() != compat::Outcome::kLikelyFails && !HasNewFindings(now, there)) {
    return std::nullopt;
  }
  return effect;
}

std::vector<Effect> Forecast::EffectsOn(const Subject& subject, const ReadImages& images) const {
  std::vector<Effect> effects;
  for (const Step& step : steps_) {
    std::optional<Effect> effect =
        step.Adds() ? EffectOfAddition(step, subject, images) : EffectOfChange(step, subject, images);
    if (!effect) continue;
    effect->subject = &subject;
    effect->node_class = step.node_class;
    effect->usable_after += ReportOn(Successor(subject), images, *whole_after_).decision.UsableNodes();
    effects.push_back(*std::move(effect));
  }
  return effects;
}

}  // namespace cudagate::cli

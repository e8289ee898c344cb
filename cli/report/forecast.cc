#include "cli/report/forecast.h"

namespace cudagate::cli {
namespace {

bool HasNewFindings(const PodReport& before, const PodReport& after) {
  const Strings known = before.FindingCodes();
  if (after.WorstFit() == compat::Outcome::kLikelyFails && before.WorstFit() < after.WorstFit()) return true;
  return std::ranges::any_of(after.FindingCodes(), [&](const std::string& code) { return !Contains(known, code); });
}

std::optional<Effect> Compare(PodReport before, PodReport after, const std::string& unsupported) {
  const int usable = unsupported.empty() ? after.decision.UsableNodes() : 0;
  if (usable < before.decision.UsableNodes()) {
    if (!unsupported.empty()) {
      after = {.notes = {unsupported}};
    } else if (after.classes.empty()) {
      after = {.notes = {"its selector or affinity does not match the nodes' new labels"}};
    }
    return Effect{.kind = Effect::Kind::kBreaks, .cause = after};
  }
  if (usable == 0) return std::nullopt;
  if (after.WorstFit() == compat::Outcome::kUnknown) return Effect{.kind = Effect::Kind::kUnknown, .cause = after};
  if (usable > before.decision.UsableNodes()) {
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

Forecast::Forecast(const Inventory& inventory, const std::set<std::string>& selected, const Hardware& hardware)
    : inventory_(inventory) {
  const policy::Settings without_pools{.gpu_resources = inventory.settings().gpu_resources};
  Json::array_t whole;
  for (const auto& [name, members] : inventory.classes()) {
    Inventory::Class chosen{members.profile};
    for (const Json& node : members.nodes)
      (selected.contains(StringAt(node, "metadata", "name")) ? chosen.nodes : whole).push_back(node);
    if (chosen.nodes.empty()) continue;
    const Change change = Change::Of(chosen, hardware);
    if (change.unsupported.empty()) std::ranges::copy(change.nodes, std::back_inserter(whole));
    steps_.push_back({name, change, std::make_unique<Inventory>(without_pools, chosen.nodes),
                      std::make_unique<Inventory>(without_pools, change.nodes)});
  }
  whole_after_ = std::make_unique<Inventory>(without_pools, whole);
}

policy::Pod Forecast::Successor(const Subject& subject) const {
  policy::Pod pod = subject.pod;
  if (!subject.pods_by_node.empty()) pod.placement = inventory_.Unsteered(pod.placement);
  return pod;
}

bool Forecast::Concerns(const Subject& subject) const {
  const kube::Placement placement = Successor(subject).placement;
  return !subject.pod.containers.empty() && std::ranges::any_of(steps_, [&](const Step& step) {
    return !step.before->fleet().CandidatesFor(placement, subject.pod.gpu_resources, absl::Now()).empty() ||
           !step.after->fleet().CandidatesFor(placement, subject.pod.gpu_resources, absl::Now()).empty();
  });
}

std::vector<Effect> Forecast::EffectsOn(const Subject& subject, const ReadImages& images) const {
  const policy::Pod pod = Successor(subject);
  std::vector<Effect> effects;
  for (const Step& step : steps_) {
    const PodReport before = ReportOn(pod, images, *step.before);
    // Steering keeps a pod only off nodes where it fails, so this exclusion is its author's.
    if (before.decision.UsableNodes() > 0 && ReportOn(subject.pod, images, *step.before).classes.empty()) continue;
    std::optional<Effect> effect = Compare(before, ReportOn(pod, images, *step.after), step.change.unsupported);
    if (!effect) continue;
    effect->subject = &subject;
    effect->node_class = step.node_class;
    for (const auto& [node, pods] : subject.pods_by_node)
      effect->pods += step.before->ClassOfNode(node).empty() ? 0 : pods;
    effect->usable_after = ReportOn(pod, images, *whole_after_).decision.UsableNodes();
    effects.push_back(*std::move(effect));
  }
  return effects;
}

}  // namespace cudagate::cli

#include "cli/report/assessment.h"

#include "base/proto_json.h"
#include "cli/report/output.h"

namespace cudagate::cli {
namespace {

using compat::Outcome;

std::string WaiverOf(const webhook::Pod& pod, const webhook::Settings& settings) {
  const std::string& name_space = pod.ref.name_space;
  if (settings.IsExemptNamespace(name_space)) return absl::StrCat("namespace ", name_space, " is exempt");
  if (pod.tied_to_its_node) return "DaemonSet and mirror pods only get warnings";
  return pod.mode.value_or(compat::Mode::kEnforce) == compat::Mode::kEnforce ? "" : "it has cudagate.io/mode";
}

// A pool is one more group, without nodes.
webhook::Candidates CandidatesOf(const webhook::Pod& pod, const webhook::Fleet& fleet) {
  if (!pod.node_name.empty()) return fleet.OnlyNode(pod.node_name);
  webhook::Candidates candidates = fleet.CandidatesFor(pod.placement, absl::Now());
  if (candidates.empty()) return candidates;
  for (const auto& pool : candidates.pools) candidates.groups.push_back({pool, 0});
  return candidates;
}

Assessment::Container AssessContainer(const webhook::Pod& pod, const webhook::GpuContainer& container,
                                      const webhook::ImageState& image, const webhook::Candidates& candidates,
                                      const Inventory& inventory) {
  Assessment::Container assessed{.name = container.spec.name, .image = container.image};
  const compat::Judge judge(image.variants, container.spec);
  std::vector<compat::NodeGroup> groups;
  for (const auto& [node_class, present] : candidates.groups) {
    const std::string name = inventory.NameOf(*node_class);
    const std::string node = pod.node_name.empty() ? "" : "node " + pod.node_name;
    groups.push_back({node_class->node, std::max(present, 1), present == 0 ? name : node});
    assessed.by_class[name] = judge.FaultsOnNode(node_class->node).outcome;
  }
  assessed.verdict = compat::Explain(judge, groups);
  if (groups.empty()) assessed.verdict.set_verdict(compat::NameOf(Outcome::kUnknown));
  MakePrintable(assessed.verdict);
  return assessed;
}

Outcome PodOutcomeOn(const std::string& node_class, const webhook::Pod& pod, const Assessment& assessment) {
  std::vector<Outcome> outcomes;
  for (const Assessment::Container& container : assessment.containers)
    outcomes.push_back(container.by_class.at(node_class));
  return pod.any_container_suffices ? std::ranges::min(outcomes) : std::ranges::max(outcomes);
}

std::string WhatNodesLeaveOpen(const webhook::Pod& pod, const webhook::Candidates& candidates) {
  if (candidates.empty()) return "no GPU node matches its selector, affinity and tolerations";
  if (candidates.unprofiled == 0) return "";
  if (!pod.node_name.empty()) return absl::StrCat("node ", pod.node_name, " has no cudagate labels");
  return absl::StrCat("it may also use ", Counted(candidates.unprofiled, "GPU node"), " without cudagate labels");
}

Outcome OverallOutcome(const Assessment& assessment, const webhook::Candidates& candidates, bool all_read) {
  if (assessment.decision.Denies()) return Outcome::kFails;
  Outcome outcome = assessment.notes.empty() && all_read ? Outcome::kRuns : Outcome::kWarns;
  if (assessment.containers.empty()) return outcome;
  if (assessment.classes.empty() || (assessment.UsableNodes() == 0 && candidates.unprofiled > 0))
    return Outcome::kUnknown;
  for (const auto& [name, fit] : assessment.classes)
    outcome = std::max(outcome, fit.outcome == Outcome::kFails ? Outcome::kWarns : fit.outcome);
  return outcome;
}

}  // namespace

Assessment Assess(const webhook::Pod& pod, const webhook::ImageStates& images, const Inventory& inventory) {
  const std::string waiver = WaiverOf(pod, inventory.settings());
  const compat::Mode mode = waiver.empty() ? compat::Mode::kEnforce : compat::Mode::kWarn;
  webhook::JudgeCache judges(pod.containers.size() + 1, absl::InfiniteDuration());
  Assessment assessment{
      .decision = webhook::Decide(pod, mode, webhook::PodJudge(pod, images, judges), inventory.fleet(), absl::Now()),
      .waiver = waiver,
      .notes = pod.annotation_errors};
  std::ranges::copy(pod.annotation_warnings, std::back_inserter(assessment.notes));

  const webhook::Candidates candidates =
      pod.containers.empty() ? webhook::Candidates() : CandidatesOf(pod, inventory.fleet());
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    assessment.containers.push_back(AssessContainer(pod, pod.containers[i], images[i], candidates, inventory));
    if (const Verdict& verdict = assessment.containers.back().verdict; verdict.has_reason())
      assessment.unknowns.push_back(
          absl::StrCat("container ", Quoted(pod.containers[i].spec.name), ": ", verdict.reason()));
    if (images[i].problem.ok()) continue;
    assessment.unknowns.push_back(absl::StrCat("cannot read the image of container ",
                                               Quoted(pod.containers[i].spec.name), ": ", images[i].problem.message()));
  }
  for (const auto& [node_class, present] : candidates.groups) {
    const std::string name = inventory.NameOf(*node_class);
    assessment.classes[name].nodes += present;
    assessment.classes[name].outcome = PodOutcomeOn(name, pod, assessment);
  }
  if (const std::string open = WhatNodesLeaveOpen(pod, candidates); !open.empty() && !pod.containers.empty())
    assessment.unknowns.push_back(open);
  assessment.outcome =
      OverallOutcome(assessment, candidates, std::ranges::none_of(images, &webhook::ImageState::IsOpen));
  return assessment;
}

int Assessment::UsableNodes() const {
  int usable = 0;
  for (const auto& [name, fit] : classes) usable += fit.outcome == Outcome::kFails ? 0 : fit.nodes;
  return usable;
}

Outcome Assessment::WorstFit() const {
  Outcome worst = classes.empty() && !containers.empty() ? Outcome::kUnknown : Outcome::kRuns;
  for (const auto& [name, fit] : classes) worst = std::max(worst, fit.outcome);
  return worst;
}

Strings Assessment::FindingCodes() const {
  Strings codes;
  for (const Container& container : containers) {
    for (const Finding& finding : container.verdict.findings()) AppendNew(codes, finding.code());
  }
  return codes;
}

const char* Assessment::Admission() const {
  if (decision.Denies()) return "denied";
  return decision.steering_cause.empty() ? "admitted" : "steered";
}

}  // namespace cudagate::cli

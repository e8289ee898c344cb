#include "policy/pod_judge.h"

#include "base/sha256.h"

namespace cudagate::policy {

void KeyedGroups::Add(const std::string& node_key, compat::NodeGroup group) {
  key = Sha256Of(absl::StrCat(key, node_key, "\n", group.count, "\n", group.name));
  list.push_back(std::move(group));
}

bool RememberingJudge::Fails(const std::string& key, const compat::Node& node) {
  const std::scoped_lock lock(mutex_);
  const auto [known, added] = fails_.try_emplace(key);
  if (added) known->second = judge_.Fails(node);
  return known->second;
}

compat::Outcome RememberingJudge::OutcomeOn(const std::string& key, const compat::Node& node) {
  const std::scoped_lock lock(mutex_);
  const auto [known, added] = outcomes_.try_emplace(key);
  if (added) known->second = judge_.FaultsOnNode(node).outcome;
  return known->second;
}

Verdict RememberingJudge::Explain(const KeyedGroups& groups) {
  if (std::optional<Verdict> known = verdicts_.Find(groups.key)) return *std::move(known);
  Verdict verdict = compat::Explain(judge_, groups.list);
  verdicts_.Put(groups.key, verdict);
  return verdict;
}

PodJudge::PodJudge(const Pod& pod, const std::vector<compat::ImageVariants>& images)
    : any_container_suffices_(pod.any_container_suffices) {
  for (size_t i = 0; i < pod.containers.size(); ++i)
    judges_.push_back(std::make_shared<RememberingJudge>(images[i], pod.containers[i].spec));
}

bool PodJudge::HoldsForPod(const std::function<bool(RememberingJudge&)>& holds) const {
  const auto counts = [&](const std::shared_ptr<RememberingJudge>& one) { return !one->OnlyWarns() && holds(*one); };
  return any_container_suffices_ ? !judges_.empty() && std::ranges::all_of(judges_, counts)
                                 : std::ranges::any_of(judges_, counts);
}

bool PodJudge::RulesOut(const std::string& key, const compat::Node& node) const {
  return HoldsForPod([&](RememberingJudge& one) { return one.Fails(key, node); });
}

bool PodJudge::AdvisesAgainst(const std::string& key, const compat::Node& node) const {
  return HoldsForPod([&](RememberingJudge& one) {
    const compat::Outcome outcome = one.OutcomeOn(key, node);
    return outcome == compat::Outcome::kLikelyFails || outcome == compat::Outcome::kFails;
  });
}

}  // namespace cudagate::policy

#include "policy/pod_judge.h"

#include "base/sha256.h"

namespace cudagate::webhook {

bool RememberingJudge::Fails(const std::string& key, const compat::Node& node) {
  const std::scoped_lock lock(mutex_);
  const auto [known, added] = fails_.try_emplace(key);
  if (added) known->second = judge_.Fails(node);
  return known->second;
}

Verdict RememberingJudge::Explain(const std::string& key, const std::vector<compat::NodeGroup>& groups) {
  if (std::optional<Verdict> known = verdicts_.Find(key)) return *std::move(known);
  Verdict verdict = compat::Explain(judge_, groups);
  verdicts_.Put(key, verdict);
  return verdict;
}

void PodJudge::Groups::Add(const std::string& node_key, compat::NodeGroup group) {
  key = Sha256Of(absl::StrCat(key, node_key, "\n", group.count, "\n", group.name));
  list.push_back(std::move(group));
}

PodJudge::PodJudge(const Pod& pod, const ImageStates& images, JudgeCache& cache)
    : any_container_suffices_(pod.any_container_suffices) {
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    const std::string key = absl::StrCat(images[i].identity, "/", pod.containers[i].fingerprint);
    std::shared_ptr<RememberingJudge> judge = cache.Find(key).value_or(nullptr);
    if (!judge) {
      judge = std::make_shared<RememberingJudge>(images[i].variants, pod.containers[i].spec);
      cache.Put(key, judge);
    }
    judges_.push_back(std::move(judge));
  }
}

bool PodJudge::Fails(const std::string& key, const compat::Node& node) const {
  const auto fails = [&](const std::shared_ptr<RememberingJudge>& one) {
    return one->judge().container().requests.mode != compat::Mode::kWarn && one->Fails(key, node);
  };
  return any_container_suffices_ ? !judges_.empty() && std::ranges::all_of(judges_, fails)
                                 : std::ranges::any_of(judges_, fails);
}

PodJudge::Lines PodJudge::Explain(const Groups& groups) const {
  Lines lines;
  for (const std::shared_ptr<RememberingJudge>& one : judges_) {
    const compat::Container& container = one->judge().container();
    const Verdict verdict = one->Explain(groups.key, groups.list);
    if (verdict.has_reason()) {
      lines.too_intricate = true;
      lines.other.push_back(absl::StrCat("container ", Quoted(container.name), " was not checked: ", verdict.reason()));
    }
    for (const Finding& finding : verdict.findings()) {
      const bool fatal = finding.severity() == "fails" && container.requests.mode != compat::Mode::kWarn;
      (fatal ? lines.fatal : lines.other).push_back(compat::OneLine(container.name, finding));
      lines.findings.emplace(finding.code(), fatal ? "fails" : "warns");
    }
  }
  return lines;
}

}  // namespace cudagate::webhook

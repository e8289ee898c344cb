#include "cluster/decider.h"

#include "cluster/metrics.h"
#include "policy/fingerprint.h"

namespace cudagate::cluster {

std::vector<policy::CrashesByClass> Decider::CrashesOf(const policy::Pod& pod, const ImageStates& images) const {
  const std::shared_ptr<const policy::CrashIndex> index = crashes_.Current();
  std::vector<policy::CrashesByClass> crashes;
  for (size_t i = 0; i < images.size() && !index->empty(); ++i)
    crashes.push_back(index->Find(pod.ref.name_space, images[i].Digests(), pod.containers[i].spec, clock_.Now()));
  return crashes;
}

policy::PodJudge Decider::JudgeOf(const policy::Pod& pod, const Decided& decided) {
  const ImageStates& images = decided.images;
  std::vector<std::shared_ptr<policy::RememberingJudge>> judges;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    const std::string key = absl::StrCat(images[i].identity, "/", pod.containers[i].fingerprint);
    std::shared_ptr<policy::RememberingJudge>& judge = judges.emplace_back(judges_.Find(key).value_or(nullptr));
    if (judge) continue;
    judge = std::make_shared<policy::RememberingJudge>(images[i].variants, pod.containers[i].spec);
    judges_.Put(key, judge);
  }
  return {pod, std::move(judges), decided.crashes};
}

Decided Decider::DecideOn(const policy::Pod& pod, ImageStates images) {
  const compat::Mode mode = modes_.OfPod(pod);
  const policy::Fleet& fleet = nodes_.fleet();
  Decided decided{
      .images = std::move(images),
      .mode = mode,
      .key = absl::StrCat(fleet.generation(), "/", static_cast<int>(mode), "/", policy::FingerprintOf(pod))};
  for (const ImageState& image : decided.images) absl::StrAppend(&decided.key, "/", image.identity);
  decided.crashes = CrashesOf(pod, decided.images);
  for (size_t i = 0; i < decided.crashes.size(); ++i) {
    for (const auto& [node_class, crash] : decided.crashes[i])
      absl::StrAppend(&decided.key, "/", i, node_class, crash->id);
  }
  decided.decision = decisions_.Find(decided.key).value_or(nullptr);
  CountLookup("decision", decided.decision != nullptr);
  if (!decided.decision) {
    decided.decision =
        std::make_shared<const policy::Decision>(policy::Decide(pod, mode, JudgeOf(pod, decided), fleet, clock_.Now()));
    decisions_.Put(decided.key, decided.decision);
  }
  const auto is_outdated = [](const ImageState& image) { return !image.outdated.empty(); };
  decided.grounds = {.image_is_open = std::ranges::any_of(decided.images, &ImageState::IsOpen),
                     .profile_is_outdated = std::ranges::any_of(decided.images, is_outdated),
                     .fleet_is_current = nodes_.IsCurrent() && modes_.IsCurrent()};
  return decided;
}

std::shared_ptr<const policy::Explanation> Decider::Explain(const policy::Pod& pod, const Decided& decided) {
  if (const auto known = explanations_.Find(decided.key); known && known->first == decided.decision)
    return known->second;
  auto explanation =
      std::make_shared<const policy::Explanation>(policy::Explain(pod, JudgeOf(pod, decided), *decided.decision));
  explanations_.Put(decided.key, {decided.decision, explanation});
  return explanation;
}

Verdict Decider::VerdictOn(const policy::Pod& pod, const ImageState& image, const policy::NodeClass& node_class) {
  policy::KeyedGroups groups;
  groups.Add(node_class.key, {node_class.node});
  return JudgeOf(pod, {.images = {image}}).containers().front()->Explain(groups);
}

}  // namespace cudagate::cluster

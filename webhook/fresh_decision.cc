#include "webhook/fresh_decision.h"

namespace cudagate::webhook {

cluster::Decided DecideAfresh(cluster::View& view, const policy::Pod& pod, ActsOn acts_on, absl::Time deadline) {
  const absl::Time arrival = view.clock.Now();
  cluster::Decided decided = view.decider.DecideOn(pod, view.catalog.Lookup(pod, {}, deadline));
  if (decided.awaits_own_reading && view.catalog.LoadUnscanned(decided.images, deadline))
    decided = view.decider.DecideOn(pod, view.catalog.Lookup(pod, {}, deadline));
  const policy::Freshness need = policy::Freshness::For(*decided.decision, arrival);
  const bool matters = decided.decision->Denies() == (acts_on == ActsOn::kDenial) && pod.annotation_errors.empty();
  if (!matters || need.level == policy::Freshness::Level::kRecent) return decided;
  std::optional<cluster::ImageStates> confirmed = view.catalog.Confirm(pod, decided.images, need, deadline);
  decided.grounds.tags_are_fresh = confirmed.has_value();
  const auto identity = &cluster::ImageState::identity;
  if (!confirmed || std::ranges::equal(decided.images, *confirmed, {}, identity, identity)) return decided;
  return view.decider.DecideOn(pod, *std::move(confirmed));
}

}  // namespace cudagate::webhook

#include "webhook/fresh_decision.h"

namespace cudagate::webhook {

cluster::Decided DecideAfresh(cluster::View& view, const policy::Pod& pod, absl::Time deadline) {
  cluster::Decided first = view.decider.DecideOn(pod, view.catalog.Lookup(pod, cluster::kFreshFor, deadline));
  if (!first.decision->Denies()) return first;
  // Somebody who was just denied may have pushed a fix under the same tag. If the registry is slow to say, the
  // resolution that we have still stands.
  cluster::ImageStates newer = view.catalog.Lookup(pod, cluster::kPushGrace, deadline);
  const auto same = [](const cluster::ImageState& old, const cluster::ImageState& now) {
    return !now.resolved || now.identity == old.identity;
  };
  if (std::ranges::equal(first.images, newer, same)) return first;
  return view.decider.DecideOn(pod, std::move(newer));
}

}  // namespace cudagate::webhook

#include "cli/commands/selected_fleet.h"

#include "cli/input/selection.h"

namespace cudagate::cli {

absl::StatusOr<SelectedFleet> SelectedFleet::Open(const ClusterFlags& flags, Session::Needs needs) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Parse(flags.selector));
  SelectedFleet fleet;
  ASSIGN_OR_RETURN(fleet.session, Session::Open(flags, needs));
  if (selector.expressions.empty()) return fleet;
  const policy::Settings& settings = fleet.session->inventory.settings();
  const Selection selection = Selection::Of(selector, fleet.session->snapshot.nodes, settings.pools);
  if (selection.empty()) return absl::NotFoundError(kNothingSelected);
  fleet.narrowed = selection.AsInventory(fleet.session->inventory);
  return fleet;
}

}  // namespace cudagate::cli

// A session for the commands that need only nodes, narrowed to those of -l.
#pragma once

#include <memory>

#include "cli/connect/session.h"

namespace cudagate::cli {

struct SelectedFleet {
  // NotFound if -l is given and matches nothing.
  static absl::StatusOr<SelectedFleet> Open(const ClusterFlags& flags, Session::Needs needs);

  const Inventory& inventory() const { return narrowed ? *narrowed : session->inventory; }

  std::unique_ptr<Session> session;
  std::unique_ptr<Inventory> narrowed;  // Null without -l.
};

}  // namespace cudagate::cli

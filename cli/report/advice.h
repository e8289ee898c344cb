// Which builds of torch, and which releases of CUDA, fit a fleet. No I/O.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/connect/inventory.h"
#include "cli/report/places.h"

namespace cudagate::cli {

// Where something runs. A likely failure does not count as running.
struct Coverage {
  Places fits;
  Places fails;
  Places gains;  // These two are against the image as it is now, and empty without one.
  Places loses;
};

struct TorchOption {
  compat::TorchWheel wheel;
  Coverage coverage;
  int nodes_with_warnings = 0;
  Strings pinned_by;  // The image's packages that would have to change with it.
};

// A run of releases that fit the same nodes.
struct CudaOption {
  compat::Version first;
  compat::Version last;
  Coverage coverage;
};

// The image that is to be rebuilt.
struct Baseline {
  Coverage coverage;
  std::string torch;  // Its version, or empty if it has none.
  std::optional<compat::Version> python;
};

// Each list has the best first: what loses no node, then what fits most, then the newest.
struct Advice {
  // For a wheel that stands alone.
  static Advice ForFleet(const Inventory& inventory);
  // Each wheel is tried in place of the image's torch, so the rest of the image still counts.
  // It is an error if the image itself cannot be judged.
  static absl::StatusOr<Advice> ForImage(const Inventory& inventory, const compat::ImageVariants& image,
                                         compat::Container container);

  Places all;
  std::optional<Baseline> now;
  std::vector<TorchOption> torch;
  std::optional<TorchOption> with_other_python;  // If it is better than any for the image's own.
  std::vector<CudaOption> cuda;
};

// The best, and then only those that are newer, or reach a node, which no better one is or does.
std::vector<TorchOption> Shortlist(const std::vector<TorchOption>& options);
std::vector<CudaOption> Shortlist(const std::vector<CudaOption>& options);

}  // namespace cudagate::cli

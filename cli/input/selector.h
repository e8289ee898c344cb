// The label selector of -l, which is matched here rather than by the API server, so that saved nodes can be selected.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "kube/selectors.h"

namespace cudagate::cli {

struct Selector {
  // kubectl's syntax: "a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1". An empty one selects everything.
  static absl::StatusOr<Selector> Parse(string_view text);

  bool Matches(const StringMap& labels) const;
  // The labels that it allows only one value of.
  StringMap FixedLabels() const;

  std::vector<kube::Expression> expressions;
};

}  // namespace cudagate::cli

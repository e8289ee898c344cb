// Turns faults into findings that people read.
#pragma once

#include <string>
#include <vector>

#include "compat/verdict/judge.h"
#include "proto/verdict.pb.h"

namespace cudagate::compat {

// `count` nodes that are alike.
struct NodeGroup {
  Node node;
  int count = 1;
  std::string name;  // If set, messages say "node NAME" instead of counting candidates.
};

// The findings over all of `groups`, the fatal ones first. Each says how many of the nodes it concerns.
// The outcome is "fails" only if every group fails, and likely only if none is better than that.
Verdict Explain(const Judge& judge, const std::vector<NodeGroup>& groups);

// The API server and the scheduler put their own words before a message, and cut the whole at 1,024 bytes.
inline constexpr size_t kLongestLine = 860;

// container "NAME": MESSAGE. Fix: FIX [CODE]. If it is too long, the message is cut rather than the fix or the code.
std::string OneLine(string_view container, const Finding& finding);

}  // namespace cudagate::compat

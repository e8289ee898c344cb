#include "compat/verdict/explain.h"

#include "compat/verdict/fixes.h"
#include "compat/verdict/wording.h"

namespace cudagate::compat {
namespace {

// One fault, with every node that has it.
struct Spread {
  GpuFault entry;
  std::vector<Node> nodes;  // Each with only the GPU concerned.
  int count = 0;
  const NodeGroup* last_group = nullptr;
};

std::string Summarize(const Strings& items) {
  constexpr size_t kMostListed = 3;
  if (items.size() <= kMostListed) return absl::StrJoin(items, " or ");
  return absl::StrCat(absl::StrJoin(items.begin(), items.begin() + kMostListed - 1, ", "), " or ",
                      items.size() - kMostListed + 1, " others");
}

std::string Subject(const Spread& spread, const std::vector<NodeGroup>& groups) {
  int total = 0;
  for (const NodeGroup& group : groups) total += group.count;
  if (total == 1) return groups.front().name.empty() ? "the only candidate node has" : groups.front().name + " has";
  if (spread.count == total) return absl::StrCat("all ", total, " candidate nodes have");
  return absl::StrCat(spread.count, " of ", total, " candidate nodes ", spread.count == 1 ? "has" : "have");
}

Finding FindingOf(const Judge& judge, const Spread& spread, const std::vector<NodeGroup>& groups) {
  const Fault& fault = spread.entry.fault;
  Finding finding;
  finding.set_code(fault.Kind().code);
  finding.set_severity(fault.fatal ? "fails" : "warns");
  const std::string doubt = fault.doubt.empty() ? "" : absl::StrCat(", ", fault.doubt);
  if (const InstallFinding* install_finding = fault.install_finding) {
    finding.set_message(install_finding->message + doubt);
    finding.set_fix(install_finding->fix);
    return finding;
  }
  const Wording wording = WordingOf(judge, spread.entry, spread.nodes);
  Strings offers;
  for (const Node& node : spread.nodes) AppendNew(offers, DescribeNode(node, wording.aspect));
  finding.set_message(absl::StrCat(wording.found, ", and ", Subject(spread, groups), " ", Summarize(offers),
                                   wording.effect.empty() ? "" : ": ", wording.effect, doubt));
  finding.set_fix(FixFor(judge, spread.entry, spread.nodes));
  return finding;
}

}  // namespace

Verdict Explain(const Judge& judge, const std::vector<NodeGroup>& groups) {
  std::vector<Spread> spreads;
  bool too_intricate = false;
  Outcome worst = Outcome::kRuns;
  bool all_fail = true;
  for (const NodeGroup& group : groups) {
    const NodeFaults on_node = judge.FaultsOnNode(group.node);
    worst = std::max(worst, on_node.outcome);
    too_intricate |= judge.IsTooIntricateFor(group.node);
    all_fail &= on_node.outcome == Outcome::kFails;
    for (const GpuFault& entry : on_node.entries) {
      auto spread = std::ranges::find_if(spreads, [&](const Spread& one) {
        return one.entry.fault.IsSameAs(entry.fault) && one.entry.fault.fatal == entry.fault.fatal;
      });
      if (spread == spreads.end()) spread = spreads.insert(spread, {entry});
      spread->nodes.push_back(group.node);
      spread->nodes.back().gpus = {entry.gpu};
      if (std::exchange(spread->last_group, &group) != &group) spread->count += group.count;
    }
  }
  std::ranges::stable_sort(spreads, {}, [](const Spread& spread) {
    const Fault& fault = spread.entry.fault;
    return std::tuple(!fault.fatal, -spread.count, fault.fatal && !fault.doubt.empty(), &fault.Kind());
  });
  Verdict verdict;
  verdict.set_verdict(NameOf(worst == Outcome::kFails && !all_fail ? Outcome::kWarns : worst));
  if (too_intricate && worst == Outcome::kUnknown) verdict.set_reason(kTooIntricate);
  // An image may hold hundreds of extensions, and each fix takes a search.
  constexpr size_t kMostFindings = 20;
  for (size_t i = 0; i < std::min(spreads.size(), kMostFindings); ++i) {
    *verdict.add_findings() = FindingOf(judge, spreads[i], groups);
  }
  return verdict;
}

std::string OneLine(string_view container, const Finding& finding) {
  const std::string head = container.empty() ? "" : absl::StrCat("container ", Quoted(container), ": ");
  const std::string tail = absl::StrCat(". Fix: ", Shorten(Printable(finding.fix()), 300), " [", finding.code(), "]");
  return absl::StrCat(head, Shorten(Printable(finding.message()), kLongestLine - head.size() - tail.size()), tail);
}

}  // namespace cudagate::compat

#include "compat/verdict/explain.h"

#include <set>

#include "compat/verdict/fixes.h"
#include "compat/verdict/wording.h"

namespace cudagate::compat {
namespace {

// One fault, with every node that has it.
struct Spread {
  GpuFault entry;
  std::vector<Node> nodes;  // Each with only the GPU concerned.
  std::set<const NodeGroup*> groups;
  int count = 0;
  Strings others;  // The other components that fail in the same way on those nodes.
};

void AddToSpreads(const GpuFault& entry, const NodeGroup& group, std::vector<Spread>& spreads) {
  auto spread = std::ranges::find_if(spreads, [&](const Spread& one) {
    return one.entry.fault.IsSameAs(entry.fault) && one.entry.fault.doubt.most == entry.fault.doubt.most;
  });
  if (spread == spreads.end()) spread = spreads.insert(spread, {entry});
  spread->nodes.push_back(group.node);
  spread->nodes.back().gpus = {entry.gpu};
  if (spread->groups.insert(&group).second) spread->count += group.count;
}

// The most certain come first. Then comes the package that the command starts, since its framework cannot be changed
// without it, and otherwise a framework before what is built on it.
auto RankOf(const Spread& spread) {
  const Fault& fault = spread.entry.fault;
  const bool is_framework = fault.component != nullptr && fault.component->framework != nullptr;
  const bool is_started = fault.component != nullptr && fault.component->with_previous;
  return std::tuple(-static_cast<int>(fault.doubt.most), -spread.count, fault.IsFatal() && !fault.doubt.clause.empty(),
                    &fault.Kind(), !is_started, !is_framework);
}

bool HasCauseOf(const Spread& lead, const Spread& other) {
  const Fault& first = lead.entry.fault;
  const Fault& second = other.entry.fault;
  if (&first.Kind() != &second.Kind() || !std::ranges::includes(lead.groups, other.groups)) return false;
  if (first.install_finding != nullptr && second.install_finding != nullptr)
    return first.install_finding->fix == second.install_finding->fix;
  if (first.install_finding != nullptr || second.install_finding != nullptr) return false;
  return (first.component != nullptr && second.component != nullptr) || first.IsSameAs(second);
}

// A failed import is held against every alternative.
bool HaveOneMessage(const Fault& first, const Fault& second) {
  return first.install_finding != nullptr && first.install_finding->message == second.install_finding->message;
}

// One cause is one finding, however many packages or programs share it.
std::vector<Spread> ByCause(std::vector<Spread> spreads) {
  std::ranges::stable_sort(spreads, {}, RankOf);
  std::vector<Spread> causes;
  for (Spread& spread : spreads) {
    const auto lead = std::ranges::find_if(causes, [&](const Spread& one) { return HasCauseOf(one, spread); });
    if (lead == causes.end()) {
      causes.push_back(std::move(spread));
    } else if (const Component* component = spread.entry.fault.component;
               component != nullptr && component->name != lead->entry.fault.component->name &&
               !HaveOneMessage(spread.entry.fault, lead->entry.fault)) {
      AppendNew(lead->others, component->name);
    }
  }
  return causes;
}

std::string NameOthers(const Strings& others) {
  if (others.empty()) return "";
  if (others.size() == 1) return absl::StrCat(". The same fault is in ", Shorten(others.front(), 60));
  return absl::StrCat(". The same fault is in ", Shorten(others.front(), 60), " and ",
                      others.size() == 2 ? Shorten(others.back(), 60) : absl::StrCat(others.size() - 1, " others"));
}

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

std::vector<Node> NodesByGpu(const std::vector<NodeGroup>& groups) {
  std::vector<Node> nodes;
  for (const NodeGroup& group : groups) {
    for (const Gpu& gpu : group.node.gpus) nodes.emplace_back(group.node).gpus = {gpu};
  }
  return nodes;
}

Finding FindingOf(const Judge& judge, const Spread& spread, const std::vector<NodeGroup>& groups) {
  const Fault& fault = spread.entry.fault;
  Finding finding;
  finding.set_code(fault.Kind().code);
  finding.set_severity(fault.IsFatal() ? "fails" : "warns");
  if (fault.doubt.most == Certainty::kLikely) finding.set_likely(true);
  const std::string ending =
      absl::StrCat(fault.doubt.clause.empty() ? "" : ", ", fault.doubt.clause, NameOthers(spread.others));
  if (const InstallFinding* install_finding = fault.install_finding) {
    finding.set_message(install_finding->message + ending);
    finding.set_fix(install_finding->fix);
    return finding;
  }
  const Wording wording = WordingOf(judge, spread.entry, spread.nodes);
  Strings offers;
  for (const Node& node : spread.nodes) AppendNew(offers, DescribeNode(node, wording.aspect));
  finding.set_message(absl::StrCat(wording.found, ", and ", Subject(spread, groups), " ", Summarize(offers),
                                   wording.effect.empty() ? "" : ": ", wording.effect, ending));
  finding.set_fix(FixFor(judge, spread.entry, {spread.nodes, NodesByGpu(groups)}));
  return finding;
}

}  // namespace

Verdict Explain(const Judge& judge, const std::vector<NodeGroup>& groups) {
  std::vector<Spread> spreads;
  bool too_intricate = false;
  Outcome worst = Outcome::kRuns;
  bool all_fail = true;
  bool all_likely_fail = true;
  for (const NodeGroup& group : groups) {
    const NodeFaults on_node = judge.FaultsOnNode(group.node);
    worst = std::max(worst, on_node.outcome);
    too_intricate |= judge.IsTooIntricateFor(group.node);
    all_fail &= on_node.outcome == Outcome::kFails;
    all_likely_fail &= on_node.outcome == Outcome::kFails || on_node.outcome == Outcome::kLikelyFails;
    for (const GpuFault& entry : on_node.entries) AddToSpreads(entry, group, spreads);
  }
  spreads = ByCause(std::move(spreads));
  Verdict verdict;
  verdict.set_verdict(NameOf(worst == Outcome::kFails && !all_fail ? Outcome::kWarns : worst));
  if (all_likely_fail && !all_fail) verdict.set_likely_fails(true);
  if (too_intricate && worst == Outcome::kUnknown) verdict.set_reason(kTooIntricate);
  // An image may hold hundreds of extensions, and each fix takes a search.
  constexpr size_t kMostFindings = 20;
  for (size_t i = 0; i < std::min(spreads.size(), kMostFindings); ++i) {
    *verdict.add_findings() = FindingOf(judge, spreads[i], groups);
  }
  if (spreads.size() > kMostFindings) verdict.set_omitted_findings(spreads.size() - kMostFindings);
  return verdict;
}

std::string OneLine(string_view container, const Finding& finding) {
  const std::string head = absl::StrCat(container.empty() ? "" : absl::StrCat("container ", Quoted(container), ": "),
                                        finding.likely() ? "likely to fail: " : "");
  const std::string tail = absl::StrCat(". Fix: ", Shorten(Printable(finding.fix()), 300), " [", finding.code(), "]");
  return absl::StrCat(head, Shorten(Printable(finding.message()), kLongestLine - head.size() - tail.size()), tail);
}

}  // namespace cudagate::compat

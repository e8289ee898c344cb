#include "cli/report/history.h"

#include "cli/report/output.h"

namespace cudagate::cli {
namespace {

struct Figure {
  const char* heading;
  const char* key;
  Ledger::Fact fact;
  Ledger::Fact other_fact = Ledger::UNKNOWN_FACT;
};

constexpr Figure kByNamespace[] = {{"DENIED", "denied", Ledger::DENIED},
                                   {"WOULD BE DENIED", "wouldBeDenied", Ledger::WOULD_BE_DENIED},
                                   {"STEERED", "steered", Ledger::STEERED},
                                   {"UNREAD", "unread", Ledger::UNREAD},
                                   {"CRASHED", "crashed", Ledger::PREDICTED_CRASH, Ledger::UNPREDICTED_CRASH}};

constexpr Figure kByOutcome[] = {
    {"predicted and crashed", "predictedAndCrashed", Ledger::PREDICTED_CRASH},
    {"predicted and kept running", "predictedAndKeptRunning", Ledger::KEPT_RUNNING},
    {"crashed unpredicted", "crashedUnpredicted", Ledger::UNPREDICTED_CRASH},
    {"ended in an error that we could not read", "unreadError", Ledger::UNREAD_ERROR},
    {"kept running, perhaps on the CPU as predicted", "mayRunOnCpu", Ledger::MAY_RUN_ON_CPU}};

struct Total {
  uint64_t workloads = 0;
  uint64_t gpus = 0;
};

template <typename Workloads>
Total TotalOf(const Workloads& workloads, const Figure& figure) {
  Total total;
  for (const auto& [name, workload] : workloads) {
    if (!Contains(workload.facts, figure.fact) && !Contains(workload.facts, figure.other_fact)) continue;
    ++total.workloads;
    total.gpus += workload.gpus;
  }
  return total;
}

}  // namespace

History::History(const Ledger& ledger, const std::string& name_space, uint32_t today) {
  for (const auto& [name, stored] : ledger.namespaces()) {
    if (!name_space.empty() && name != name_space) continue;
    if (stored.dropped_through() + policy::kLedgerDays > today) incomplete_.push_back(name);
    for (const auto& [title, workload] : stored.workloads()) {
      std::vector<Ledger::Fact> facts = policy::FactsOf(workload, today);
      // A later release may know more facts.
      std::erase_if(facts, [](Ledger::Fact fact) { return !Ledger::Fact_IsValid(fact); });
      if (!facts.empty()) namespaces_[name][title] = {workload.gpus(), std::move(facts)};
    }
  }
  std::ranges::sort(incomplete_);
}

Strings History::Having(Ledger::Fact fact) const {
  Strings names;
  for (const auto& [name_space, workloads] : namespaces_) {
    for (const auto& [title, workload] : workloads) {
      if (Contains(workload.facts, fact)) names.push_back(absl::StrCat(name_space, "/", title));
    }
  }
  return names;
}

void History::Print() const {
  if (namespaces_.empty()) {
    PrintLine(absl::StrCat("In the last ", policy::kLedgerDays,
                           " days no workload was denied, steered or left unread, and none crashed."));
    return;
  }
  PrintLine(absl::StrCat("Workloads of the last ", policy::kLedgerDays, " days, with their GPUs in brackets:"));
  PrintLine();
  PrintNamespaces();
  PrintLine();
  PrintOutcomes();
  for (const std::string& name : incomplete_)
    PrintLine(
        absl::StrCat("Namespace ", name, " had more workloads than the ledger holds, so its oldest are missing."));
}

void History::PrintNamespaces() const {
  std::vector<Strings> rows = {{"NAMESPACE"}};
  for (const Figure& figure : kByNamespace) rows.front().emplace_back(figure.heading);
  for (const auto& [name, workloads] : namespaces_) {
    Strings& row = rows.emplace_back(Strings{name});
    for (const Figure& figure : kByNamespace) {
      const Total total = TotalOf(workloads, figure);
      row.push_back(total.workloads == 0 ? "0" : absl::StrCat(total.workloads, " (", total.gpus, ")"));
    }
  }
  PrintTable(rows);
}

void History::PrintOutcomes() const {
  constexpr size_t kWidestExample = 55;
  std::vector<Strings> rows = {{"OUTCOME", "WORKLOADS", "SUCH AS"}};
  for (const Figure& figure : kByOutcome) {
    const Strings names = Having(figure.fact);
    rows.push_back(
        {figure.heading, absl::StrCat(names.size()), names.empty() ? "" : Shorten(names.front(), kWidestExample)});
  }
  PrintTable(rows);
}

Json History::ToJson() const {
  Json json = {{"days", policy::kLedgerDays},
               {"namespaces", Json::object()},
               {"workloads", Json::array()},
               {"incomplete", incomplete_}};
  for (const auto& [name_space, workloads] : namespaces_) {
    for (const Figure& figure : kByNamespace) {
      const Total total = TotalOf(workloads, figure);
      json["namespaces"][name_space][figure.key] = {{"workloads", total.workloads}, {"gpus", total.gpus}};
    }
    for (const auto& [title, workload] : workloads) {
      Strings facts;
      for (const Ledger::Fact fact : workload.facts) facts.push_back(policy::NameOf(fact));
      json["workloads"].push_back(
          {{"namespace", name_space}, {"name", title}, {"gpus", workload.gpus}, {"facts", facts}});
    }
  }
  for (const Figure& figure : kByOutcome) json["outcomes"][figure.key] = Having(figure.fact).size();
  return json;
}

}  // namespace cudagate::cli

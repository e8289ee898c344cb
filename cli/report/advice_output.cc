#include "cli/report/advice_output.h"

#include <set>

#include "cli/report/output.h"

namespace cudagate::cli {
namespace {

std::string IndexOf(const compat::TorchWheel& wheel) {
  return "https://download.pytorch.org/whl/" + wheel.name.variant;
}

std::string PythonsOf(const compat::TorchWheel& wheel) {
  return absl::StrCat("3.", wheel.pythons.oldest, " to 3.", wheel.pythons.newest);
}

std::string ReleasesOf(const CudaOption& option) {
  return option.first.ToString() + (option.first == option.last ? "" : " to " + option.last.ToString());
}

Json CoverageAsJson(const Coverage& coverage) {
  const auto names = [&](const Places& places) {
    std::set<std::string> classes;
    for (const policy::ClassResult& place : places) classes.insert(Inventory::NameOf(*place.node_class));
    return classes;
  };
  return {{"nodes", NodesIn(coverage.fits)},
          {"fitsAll", coverage.fails.empty()},
          {"failsOn", names(coverage.fails)},
          {"gains", names(coverage.gains)},
          {"loses", names(coverage.loses)}};
}

Json TorchOptionAsJson(const TorchOption& option) {
  Json json = CoverageAsJson(option.coverage);
  json.update({{"build", "torch==" + option.wheel.name.ToString()},
               {"index", IndexOf(option.wheel)},
               {"oldestPython", absl::StrCat("3.", option.wheel.pythons.oldest)},
               {"newestPython", absl::StrCat("3.", option.wheel.pythons.newest)},
               {"pinnedBy", option.pinned_by}});
  return json;
}

class AdvicePrinter {
 public:
  explicit AdvicePrinter(const Advice& advice) : advice_(advice) {}

  void PrintAnswer(const std::string& image) const {
    if (advice_.now) PrintBaseline(image, *advice_.now);
    if (!advice_.torch.empty()) {
      const TorchOption& best = advice_.torch.front();
      PrintWrapped(absl::StrCat(best.coverage.fails.empty() ? "" : "No known build fits every node. ", Describe(best)));
      PrintLine("It comes from " + IndexOf(best.wheel));
    } else if (!advice_.now) {
      PrintLine("No known build of torch runs on any of these nodes.");
    } else if (!advice_.now->torch.empty() && !advice_.with_other_python) {
      PrintLine("No known build of torch makes it run on any of these nodes. `check` tells why.");
    }
    if (advice_.with_other_python) {
      PrintWrapped(absl::StrCat("With Python ", PythonsOf(advice_.with_other_python->wheel), ", ",
                                Describe(*advice_.with_other_python)));
    }
  }

  void PrintTables() const {
    std::vector<Strings> builds = {{"TORCH BUILD", "PYTHON"}};
    for (const TorchOption& option : Shortlist(advice_.torch))
      AddRow({"torch==" + option.wheel.name.ToString(), PythonsOf(option.wheel)}, option.coverage, builds);
    std::vector<Strings> releases = {{"CUDA FOR YOUR OWN CODE"}};
    for (const CudaOption& option : Shortlist(advice_.cuda)) AddRow({ReleasesOf(option)}, option.coverage, releases);
    for (std::vector<Strings>* table : {&builds, &releases}) {
      if (table->size() == 1) continue;
      table->front().insert(table->front().end(), {"NODES", "FAILS ON"});
      if (advice_.now) table->front().emplace_back("AGAINST NOW");
      PrintLine();
      PrintTable(*table);
    }
  }

  void PrintRemarks(size_t unlabelled) const {
    std::set<int> targets;
    Places without_driver;
    for (const policy::ClassResult& place : advice_.all) {
      if (!place.node_class->node.driver) without_driver.push_back(place);
      for (const compat::Gpu& gpu : place.node_class->node.gpus) {
        if (gpu.capability) targets.insert(compat::SmOf(*gpu.capability));
      }
    }
    PrintLine();
    PrintWrapped(absl::StrCat("Compile your own code for sm_", absl::StrJoin(targets, ", sm_"),
                              ", since a driver cannot compile the PTX of a CUDA that is newer than its own."));
    if (!without_driver.empty())
      PrintWrapped(absl::StrCat("The driver of ", Names(without_driver), " is not stated, so it is taken to suit."));
    if (std::ranges::any_of(advice_.all, [](const auto& place) {
          return !IsOneOf(place.node_class->node.architecture, {"", "amd64"});
        }))
      PrintLine("A build that is not known for a node's CPU counts as failing there.");
    if (unlabelled > 0)
      PrintLine(absl::StrCat("This leaves out ", Counted(unlabelled, "GPU node"), " without cudagate labels."));
  }

 private:
  std::string Names(const Places& places) const { return Listed(NamesOfPlaces(places, advice_.all)); }

  std::string Reach(const Coverage& coverage) const {
    if (coverage.fails.empty()) return absl::StrCat("runs on every node, ", NodesIn(advice_.all), " in all");
    return absl::StrCat("runs on ", NodesIn(coverage.fits), " of ", Counted(NodesIn(advice_.all), "node"),
                        " and fails on ", Names(coverage.fails));
  }

  std::string AgainstNow(const Coverage& coverage) const {
    Strings changes;
    if (!coverage.gains.empty()) changes.push_back("gains " + Names(coverage.gains));
    if (!coverage.loses.empty()) changes.push_back("loses " + Names(coverage.loses));
    return changes.empty() ? "gains and loses no node" : absl::StrJoin(changes, "; ");
  }

  std::string Describe(const TorchOption& option) const {
    std::string text = absl::StrCat("torch==", option.wheel.name.ToString(), " ", Reach(option.coverage), ".");
    if (advice_.now) absl::StrAppend(&text, " It ", AgainstNow(option.coverage), ".");
    if (!option.pinned_by.empty())
      absl::StrAppend(&text, " It needs a release of ", Listed(option.pinned_by), " that allows it.");
    return text;
  }

  void PrintBaseline(const std::string& image, const Baseline& now) const {
    PrintWrapped(absl::StrCat("Now ", image, " ", Reach(now.coverage), "."));
    if (now.torch.empty()) PrintLine("It uses no torch, so only releases of CUDA are listed.");
    if (now.python) PrintLine(absl::StrCat("It has torch ", now.torch, " for Python ", now.python->ToString(), "."));
    PrintLine();
  }

  void AddRow(Strings row, const Coverage& coverage, std::vector<Strings>& table) const {
    row.push_back(absl::StrCat(NodesIn(coverage.fits), "/", NodesIn(advice_.all)));
    row.push_back(Names(coverage.fails));
    if (advice_.now) row.push_back(coverage.gains.empty() && coverage.loses.empty() ? "" : AgainstNow(coverage));
    table.push_back(std::move(row));
  }

  const Advice& advice_;
};

}  // namespace

void PrintAdvice(const Advice& advice, const std::string& image, const Inventory& inventory) {
  const AdvicePrinter printer(advice);
  printer.PrintAnswer(image);
  printer.PrintTables();
  printer.PrintRemarks(inventory.unlabelled().size());
}

Json AdviceAsJson(const Advice& advice, const Inventory& inventory) {
  Json json = {{"nodes", NodesIn(advice.all)},
               {"unlabelled", inventory.unlabelled()},
               {"torch", Json::array()},
               {"cuda", Json::array()}};
  for (const TorchOption& option : advice.torch) json["torch"].push_back(TorchOptionAsJson(option));
  if (advice.with_other_python) json["withOtherPython"] = TorchOptionAsJson(*advice.with_other_python);
  for (const CudaOption& option : advice.cuda) {
    json["cuda"].push_back(CoverageAsJson(option.coverage));
    json["cuda"].back().update({{"first", option.first.ToString()}, {"last", option.last.ToString()}});
  }
  if (advice.now) {
    json["now"] = CoverageAsJson(advice.now->coverage);
    json["now"].update(
        {{"torch", advice.now->torch}, {"python", advice.now->python.value_or(compat::Version()).ToString()}});
  }
  return json;
}

}  // namespace cudagate::cli

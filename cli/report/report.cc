#include "cli/report/report.h"

#include <set>

#include "cli/report/output.h"

namespace cudagate::cli {
namespace {

void PrintMatrix(const std::vector<Assessed>& all) {
  std::set<std::string> classes;
  for (const auto& [subject, assessment] : all) {
    for (const auto& [name, fit] : assessment.classes) classes.insert(name);
  }
  std::vector<Strings> rows = {{"WORKLOAD", "CONTAINER"}};
  std::ranges::copy(classes, std::back_inserter(rows.front()));
  for (const auto& [subject, assessment] : all) {
    for (const Assessment::Container& container : assessment.containers) {
      Strings& row = rows.emplace_back(Strings{subject.Title(), container.name});
      for (const std::string& name : classes)
        row.emplace_back(container.by_class.contains(name) ? compat::NameOf(container.by_class.at(name)) : "");
    }
  }
  if (classes.empty()) return;
  PrintTable(rows);
  PrintLine();
}

std::string WhatAdmissionDoes(const Assessment& assessment) {
  if (assessment.decision.Denies()) return ". Under enforce it is denied";
  if (!assessment.decision.steering_cause.empty()) return ". Under enforce it is kept off the nodes where it fails";
  if (assessment.WorstFit() != compat::Outcome::kFails) return "";
  return ". It is admitted even under enforce, since " +
         (assessment.waiver.empty() ? "it is not certain to fail on every node that it may get" : assessment.waiver);
}

Json AssessedAsJson(const Subject& subject, const Assessment& assessment) {
  Json workload = SubjectAsJson(subject);
  workload.update({{"verdict", compat::NameOf(assessment.outcome)},
                   {"admission", assessment.Admission()},
                   {"denial", assessment.decision.denial},
                   {"findings", FindingsAsJson(assessment)},
                   {"unknowns", assessment.unknowns},
                   {"notes", assessment.notes},
                   {"containers", Json::array()}});
  for (const Assessment::Container& container : assessment.containers) {
    StringMap classes;
    for (const auto& [name, outcome] : container.by_class) classes[name] = compat::NameOf(outcome);
    workload["containers"].push_back({{"name", container.name},
                                      {"image", container.image},
                                      {"verdict", container.verdict.verdict()},
                                      {"classes", classes}});
  }
  return workload;
}

}  // namespace

void PrintFindings(const Assessment& assessment) {
  for (const Assessment::Container& container : assessment.containers) {
    for (const Finding& finding : container.verdict.findings()) {
      PrintLine(
          absl::StrCat("  container ", Quoted(container.name), ": ", finding.code(), " (", finding.severity(), ")"));
      PrintLine(absl::StrCat("    ", finding.message(), "."));
      PrintLine("    Fix: " + finding.fix());
    }
  }
  for (const Strings* lines : {&assessment.notes, &assessment.unknowns}) {
    for (const std::string& line : *lines) PrintLine("  " + line);
  }
}

Json::array_t FindingsAsJson(const Assessment& assessment) {
  Json::array_t findings;
  for (const Assessment::Container& container : assessment.containers) {
    for (const Finding& finding : container.verdict.findings()) {
      findings.push_back({{"container", container.name},
                          {"code", finding.code()},
                          {"severity", finding.severity()},
                          {"message", finding.message()},
                          {"fix", finding.fix()}});
    }
  }
  return findings;
}

Json SubjectAsJson(const Subject& subject) {
  return {{"namespace", subject.pod.ref.name_space},
          {"kind", subject.kind},
          {"name", subject.name},
          {"template", subject.part}};
}

compat::Outcome WorstOutcome(const std::vector<Assessed>& all) {
  compat::Outcome worst = compat::Outcome::kRuns;
  for (const Assessed& one : all) worst = std::max(worst, one.assessment.outcome);
  return worst;
}

void PrintReport(const std::vector<Assessed>& all) {
  if (all.empty()) PrintLine("There is nothing to judge: no container asks for a GPU, or those that do are exempt.");
  PrintMatrix(all);
  for (const auto& [subject, assessment] : all) {
    PrintHeading(subject.Title(), compat::NameOf(assessment.outcome), WhatAdmissionDoes(assessment));
    PrintFindings(assessment);
  }
}

Json ReportAsJson(const std::vector<Assessed>& all) {
  const compat::Outcome worst = WorstOutcome(all);
  Json report = {{"verdict", compat::NameOf(worst)}, {"findings", Json::array()}, {"workloads", Json::array()}};
  Strings unknowns;
  for (const auto& [subject, assessment] : all) {
    report["workloads"].push_back(AssessedAsJson(subject, assessment));
    for (const Json& finding : FindingsAsJson(assessment)) report["findings"].push_back(finding);
    for (const std::string& unknown : assessment.unknowns) AppendNew(unknowns, unknown);
  }
  if (worst == compat::Outcome::kUnknown) report["reason"] = absl::StrJoin(unknowns, "; ");
  return report;
}

}  // namespace cudagate::cli

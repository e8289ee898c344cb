// Reports as text and as JSON.
#pragma once

#include <vector>

#include "cli/input/subject.h"
#include "cli/report/pod_report.h"

namespace cudagate::cli {

struct SubjectReport {
  Subject subject;
  PodReport report;
};

Json::array_t FindingsAsJson(const PodReport& report);

// The keys that name a workload.
Json SubjectAsJson(const Subject& subject);

compat::Outcome WorstOutcome(const std::vector<SubjectReport>& all);

// Where each workload runs, a table of containers against GPUs, and then the findings.
void PrintReport(const std::vector<SubjectReport>& all);
// It has the keys of a Verdict too, so one script reads `check` on a node and on a cluster.
Json ReportAsJson(const std::vector<SubjectReport>& all);

}  // namespace cudagate::cli

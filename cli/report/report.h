// Assessments as text and as JSON.
#pragma once

#include <vector>

#include "cli/report/assessment.h"
#include "cli/input/subject.h"

namespace cudagate::cli {

struct Assessed {
  Subject subject;
  Assessment assessment;
};

// Causes and fixes, indented below a heading.
void PrintFindings(const Assessment& assessment);
Json::array_t FindingsAsJson(const Assessment& assessment);

// The keys that name a workload.
Json SubjectAsJson(const Subject& subject);

compat::Outcome WorstOutcome(const std::vector<Assessed>& all);

// A table of containers against classes, and then the findings of each workload.
void PrintReport(const std::vector<Assessed>& all);
// It has the keys of a Verdict too, so one script reads `check` on a node and on a cluster.
Json ReportAsJson(const std::vector<Assessed>& all);

}  // namespace cudagate::cli

// Where workloads run, in a sentence each and in a table. Both leave out what is unknown everywhere.
#pragma once

#include <string>
#include <vector>

#include "cli/report/report.h"

namespace cudagate::cli {

// "runs on L4 and H100; fails on V100". Empty if nothing is known.
std::string WhereItRuns(const PodReport& report);

void PrintAnswers(const std::vector<SubjectReport>& all);

// Containers against GPUs. Those on which every container gets equal verdicts share a column.
void PrintMatrix(const std::vector<SubjectReport>& all);

}  // namespace cudagate::cli

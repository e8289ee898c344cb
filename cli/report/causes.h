// Causes and fixes as text, each said once however many workloads and classes share it.
#pragma once

#include <string>
#include <vector>

#include "cli/report/pod_report.h"

namespace cudagate::cli {

struct Section {
  std::string title;
  std::string verdict;
  const PodReport* report = nullptr;
  std::string remark;  // Follows the verdict.
};

// Sections with the same verdict and causes share a heading. A cause that comes again later is only referred to.
void PrintCauses(const std::vector<Section>& sections);

}  // namespace cudagate::cli

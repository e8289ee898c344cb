// The findings of `check` as a SARIF 2.1.0 log, which code hosts show beside the line that they are about.
#pragma once

#include <string>

#include "cli/report/gate.h"

namespace cudagate::cli {

// A result is an error if it is among the reasons why the gate fails, and otherwise a warning.
class SarifLog {
 public:
  explicit SarifLog(const Gate& gate) : gate_(gate) {}

  void Add(const SubjectReport& one);
  // For one node.
  void Add(const std::string& image, const Verdict& verdict);

  Json ToJson() const;

 private:
  void AddFinding(const Subject& subject, const Finding& finding, bool fails);
  void AddResult(const Subject& subject, const std::string& rule, bool is_error, const std::string& message);

  const Gate& gate_;
  Strings rules_;
  Json::array_t results_;
};

}  // namespace cudagate::cli

// What --require and --fail-on make of a verdict. Admission errs towards admitting, and a pipeline may ask for more.
#pragma once

#include <string>

#include "cli/commands/commands.h"
#include "cli/report/report.h"

namespace cudagate::cli {

struct GateResult {
  compat::Outcome outcome = compat::Outcome::kRuns;  // That, kUnknown or kFails.
  std::string reason;                                // Unless it passes: "fits no candidate".
};

class Gate {
 public:
  explicit Gate(GateFlags flags);

  // Otherwise it gives admission's own answer.
  bool IsStricter() const { return !flags_.require.empty() || bar_ != compat::Outcome::kFails; }
  // Whether --fail-on counts this outcome as a failure.
  bool Stops(compat::Outcome outcome) const { return outcome != compat::Outcome::kUnknown && outcome >= bar_; }

  GateResult On(const SubjectReport& one) const;

  // "--require all --fail-on likely"
  std::string AsTyped() const;

 private:
  GateResult OnCandidates(const PodReport& report) const;

  GateFlags flags_;
  compat::Outcome bar_ = compat::Outcome::kFails;
};

compat::Outcome OutcomeOf(const Finding& finding);
compat::Outcome OutcomeOf(const Verdict& verdict);

}  // namespace cudagate::cli

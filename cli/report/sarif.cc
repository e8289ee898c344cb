#include "cli/report/sarif.h"

#include <filesystem>

#include "absl/strings/str_replace.h"
#include "base/http_client.h"
#include "base/paths.h"
#include "cli/report/matrix.h"

namespace cudagate::cli {
namespace {

// These are rules beside the findings' codes.
constexpr char kGateRule[] = "gate";
constexpr char kNoteRule[] = "note";
constexpr char kUnknownRule[] = "unknown";

std::string DescribeRule(const std::string& rule) {
  if (rule == kGateRule) return "The workload does not pass the gate";
  if (rule == kNoteRule) return "A remark on how the workload is written, or on what it waits for";
  if (rule == kUnknownRule) return "Something could not be judged";
  const compat::FindingKind* kind = compat::FindKind(rule);
  const string_view error = kind == nullptr ? "" : kind->error;
  return absl::StrCat("The finding ", rule, error.empty() ? "" : ", which shows as: ", error);
}

std::string EscapedPath(string_view path) {
  const auto escape = [](std::string* out, string_view name) { out->append(UrlEscape(name)); };
  return absl::StrJoin(absl::StrSplit(path, '/'), "/", escape);
}

// Code hosts find a file by its path from the checkout, which is where a pipeline runs.
std::string UriOfFile(const std::string& file) {
  if (file == "-") return "standard-input";
  std::error_code ignored;
  const std::string here = std::filesystem::current_path(ignored);
  const std::string path = CleanPath(JoinPath(here, file));
  if (here == "/" || !IsWithin(path, here)) return "file://" + EscapedPath(path);
  return EscapedPath(path.substr(here.size() + 1));
}

// GitHub drops a result without a physical location, so an image's name stands in for a file.
Json LocationOf(const Subject& subject) {
  Json location;
  Json& physical = location["physicalLocation"];
  physical["artifactLocation"]["uri"] = subject.file.empty() ? UrlEscape(subject.name) : UriOfFile(subject.file);
  physical["region"]["startLine"] = std::max(subject.line, 1);
  location["logicalLocations"][0]["name"] = subject.Title();
  return location;
}

}  // namespace

void SarifLog::Add(const SubjectReport& one) {
  const auto& [subject, report] = one;
  const GateResult result = gate_.On(one);
  const bool fails = result.outcome == compat::Outcome::kFails;
  for (const PodReport::Container& container : report.containers) {
    for (const Finding& finding : container.verdict.findings()) AddFinding(subject, finding, fails);
  }
  for (const std::string& note : report.notes)
    AddResult(subject, kNoteRule, fails && Contains(subject.pod.annotation_errors, note), note);
  for (const std::string& unknown : report.AllUnknowns()) AddResult(subject, kUnknownRule, false, unknown);
  if (!fails || !gate_.IsStricter()) return;
  const std::string where = WhereItRuns(report);
  AddResult(subject, kGateRule, true,
            absl::StrCat("under ", gate_.AsTyped(), " it ", result.reason, where.empty() ? "" : ". It ", where));
}

void SarifLog::Add(const std::string& image, const Verdict& verdict) {
  const Subject subject{.name = image};
  for (const Finding& finding : verdict.findings()) AddFinding(subject, finding, gate_.Stops(OutcomeOf(verdict)));
  if (verdict.has_reason()) AddResult(subject, kUnknownRule, false, verdict.reason());
}

void SarifLog::AddFinding(const Subject& subject, const Finding& finding, bool fails) {
  AddResult(subject, finding.code(), fails && gate_.Stops(OutcomeOf(finding)),
            absl::StrCat(finding.message(), ". Fix: ", finding.fix()));
}

void SarifLog::AddResult(const Subject& subject, const std::string& rule, bool is_error, const std::string& message) {
  AppendNew(rules_, rule);
  // In SARIF's plain text, brackets make links and braces make placeholders.
  const std::string text = absl::StrReplaceAll(Printable(absl::StrCat(subject.Title(), ": ", message)),
                                               {{"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}});
  results_.push_back({{"ruleId", rule},
                      {"ruleIndex", std::ranges::find(rules_, rule) - rules_.begin()},
                      {"level", is_error ? "error" : "warning"},
                      {"message", {{"text", text}}},
                      {"locations", Json::array({LocationOf(subject)})}});
}

Json SarifLog::ToJson() const {
  Json::array_t rules;
  for (const std::string& rule : rules_)
    rules.push_back({{"id", rule}, {"shortDescription", {{"text", DescribeRule(rule)}}}});
  Json run = {{"results", results_}};
  run["tool"]["driver"] = {{"name", "cudagate"}, {"version", CUDAGATE_VERSION}, {"rules", rules}};
  return {{"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run})}};
}

}  // namespace cudagate::cli

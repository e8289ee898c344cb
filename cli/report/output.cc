#include "cli/report/output.h"

#include <unistd.h>

#include <iostream>

#include "cli/connect/user.h"

namespace cudagate::cli {
namespace {

std::string Painted(const std::string& word) {
  static const bool kColour = isatty(STDOUT_FILENO) != 0 && Variable("NO_COLOR").empty() && Variable("TERM") != "dumb";
  static const std::map<std::string, int> kCodes = {{"fails", 31},   {"denied", 31},      {"breaks", 31},
                                                    {"runs", 32},    {"mends", 32},       {"warns", 33},
                                                    {"unknown", 33}, {"likely fails", 33}};
  const auto code = kCodes.find(word);
  return kColour && code != kCodes.end() ? absl::StrCat("\033[", code->second, "m", word, "\033[0m") : word;
}

}  // namespace

void PrintTable(const std::vector<Strings>& rows) {
  constexpr size_t kGap = 3;
  const auto shown = [](const std::string& cell) { return cell.empty() ? "-" : Printable(cell); };
  std::vector<size_t> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], shown(row[i]).size());
  }
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = shown(row[i]);
      std::cout << Painted(cell) << (i + 1 < row.size() ? std::string(widths[i] - cell.size() + kGap, ' ') : "\n");
    }
  }
}

void PrintLine(string_view text) { std::cout << Printable(text) << '\n'; }

void PrintHeading(string_view subject, string_view verdict, string_view rest) {
  std::cout << Printable(subject) << ": " << Painted(Printable(verdict)) << Printable(rest) << '\n';
}

void PrintJson(const Json& value) {
  std::cout << value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << '\n';
}

const char* ShownName(compat::Outcome outcome) {
  return outcome == compat::Outcome::kLikelyFails ? "likely fails" : compat::NameOf(outcome);
}

std::string HeadingOf(const Finding& finding) {
  return absl::StrCat(finding.code(), " (", finding.likely() ? "likely fails" : finding.severity(), ")");
}

void SetVerdict(compat::Outcome outcome, Json& object) {
  object["verdict"] = compat::NameOf(outcome);
  if (outcome == compat::Outcome::kLikelyFails) object["likelyFails"] = true;
}

std::string Counted(size_t count, string_view noun) { return absl::StrCat(count, " ", noun, count == 1 ? "" : "s"); }

int Complain(const absl::Status& error, int exit_status) {
  std::cerr << "cudagate: " << Printable(error.message()) << '\n';
  return exit_status;
}

}  // namespace cudagate::cli

// What the commands print. All text is made Printable here, and only a terminal gets colour.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/json.h"
#include "compat/verdict/judge.h"
#include "proto/verdict.pb.h"

namespace cudagate::cli {

// Aligned as kubectl aligns them. The first row is the heading. A cell that is a verdict gets its colour.
void PrintTable(const std::vector<Strings>& rows);

void PrintLine(string_view text = "");

// "SUBJECT: VERDICT REST", with the verdict in its colour.
void PrintHeading(string_view subject, string_view verdict, string_view rest = "");

// In ASCII, so that no string can hold a terminal escape.
void PrintJson(const Json& value);

// A likely failure reads "likely fails", where JSON has "warns" and a key of its own.
const char* ShownName(compat::Outcome outcome);
// "no-kernel-image (fails)"
std::string HeadingOf(const Finding& finding);
// Sets "verdict", and "likelyFails" where that holds.
void SetVerdict(compat::Outcome outcome, Json& object);

// "1 node", "2 nodes"
std::string Counted(size_t count, string_view noun);

// To standard error. It returns `exit_status`.
int Complain(const absl::Status& error, int exit_status = 0);

}  // namespace cudagate::cli

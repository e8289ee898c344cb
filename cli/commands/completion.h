// Shell completion.
#pragma once

#include "cli/commands/flags.h"

namespace cudagate::cli {

// Answers in Cobra's protocol, which kubectl expects of a plugin: a line a candidate for the last of `words`, then
// ":4" to rule out file names or ":0" to offer them.
void PrintCompletions(const CLI::App& app, Strings words);

// For bash, zsh or fish. It asks `cudagate __complete`.
string_view CompletionScript(string_view shell);

}  // namespace cudagate::cli

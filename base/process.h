// Runs another program, such as a credential helper. No shell is involved. Thread-safe.
// It uses posix_spawn, since Boost.Process allocates memory between fork and exec, which can hang among threads.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/text.h"

namespace cudagate {

struct Command {
  Strings argv;                            // The first is looked up on PATH.
  std::map<std::string, std::string> env;  // Added to ours.
  std::string input;
  absl::Time deadline = absl::InfiniteFuture();
  bool interactive = false;   // It gets our standard input in place of `input`.
  bool shows_errors = false;  // Otherwise they are dropped, since they may show credentials.
};

struct Exit {
  int status = 0;  // 128 and the signal's number, if one ended it.
  std::string output;
};

// Past the deadline, or 1 MiB of output, the program is killed.
absl::StatusOr<Exit> Execute(const Command& command);

}  // namespace cudagate

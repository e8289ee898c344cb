// Temporary files and child processes for tests. Their failures throw, which fails the test.
#pragma once

#include <string>

#include "base/text.h"

namespace cudagate::testing {

// Removed with everything in it.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  std::string Path(string_view name = "") const { return absl::StrCat(path_, name.empty() ? "" : "/", name); }
  // Makes its directories too, and returns its path.
  std::string Write(string_view name, string_view content) const;
  std::string Read(string_view name) const;

 private:
  std::string path_;
};

struct Output {
  int status = 0;
  std::string text;  // Standard output and error.
};

Output RunProgram(const Strings& argv);
// Throws unless it succeeds.
std::string MustRun(const Strings& argv);

}  // namespace cudagate::testing

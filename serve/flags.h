// What the daemons' command lines share.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "serve/lifecycle.h"
#include "serve/log.h"

namespace cudagate::serve {

inline void AddDuration(CLI::App& app, const std::string& name, absl::Duration& value, const std::string& description) {
  const auto parse = [name, &value](const std::string& text) {
    if (!absl::ParseDuration(text, &value) || value <= absl::ZeroDuration()) {
      throw CLI::ValidationError(name, "write a duration such as 90s or 5m");
    }
  };
  app.add_option_function<std::string>(name, parse, description)->default_str(absl::FormatDuration(value));
}

// Parses the command line, and then runs the daemon unless it was wrong or asked for help.
inline int ParseAndRun(CLI::App& app, int argc, char** argv, const std::function<absl::Status()>& run) {
  app.set_version_flag("--version", CUDAGATE_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const absl::Status status = run();
  if (!status.ok()) LogError("cannot run", {{"error", status.message()}});
  return status.ok() ? 0 : 1;
}

}  // namespace cudagate::serve

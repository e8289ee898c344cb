#include "serve/log.h"

#include <cstdio>

#include "absl/time/clock.h"
#include "base/json.h"

namespace cudagate::serve {
namespace {

void WriteLine(string_view level, string_view message, LogFields fields) {
  std::string line =
      absl::StrCat(R"({"time":")", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
                   R"(","level":")", level, R"(","message":)", Dump(Printable(message)));
  for (const auto& [name, value] : fields) absl::StrAppend(&line, ",\"", name, "\":", Dump(Printable(value)));
  line += "}\n";
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace

void LogInfo(string_view message, LogFields fields) { WriteLine("info", message, fields); }
void LogWarning(string_view message, LogFields fields) { WriteLine("warning", message, fields); }
void LogError(string_view message, LogFields fields) { WriteLine("error", message, fields); }

}  // namespace cudagate::serve

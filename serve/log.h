// Logs to standard error, one JSON object a line, so that no value can forge a line. Thread-safe.
#pragma once

#include <initializer_list>
#include <utility>

#include "base/text.h"

namespace cudagate::serve {

using LogFields = std::initializer_list<std::pair<string_view, string_view>>;

void LogInfo(string_view message, LogFields fields = {});
void LogWarning(string_view message, LogFields fields = {});
void LogError(string_view message, LogFields fields = {});

}  // namespace cudagate::serve

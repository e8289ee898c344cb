// Early returns for absl::Status and absl::StatusOr.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

#define CUDAGATE_PASTE_EXPANDED(a, b) a##b
#define CUDAGATE_PASTE(a, b) CUDAGATE_PASTE_EXPANDED(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define CUDAGATE_ASSIGN_VIA(result, declaration, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return result.status();                  \
  declaration = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSIGN_OR_RETURN(declaration, expression) \
  CUDAGATE_ASSIGN_VIA(CUDAGATE_PASTE(result_, __LINE__), declaration, expression)

namespace cudagate {

// Puts `context` before an error's message.
inline absl::Status Within(absl::string_view context, const absl::Status& status) {
  return status.ok() ? status : absl::Status(status.code(), absl::StrCat(context, ": ", status.message()));
}

}  // namespace cudagate

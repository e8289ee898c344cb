// Early returns for absl::Status and absl::StatusOr, and additions to an error.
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

// Keeps the code and the marks.
inline absl::Status Reworded(const absl::Status& error, absl::string_view message) {
  absl::Status reworded(error.code(), message);
  error.ForEachPayload([&](absl::string_view mark, const absl::Cord& value) { reworded.SetPayload(mark, value); });
  return reworded;
}

// Puts `context` before an error's message.
inline absl::Status Within(absl::string_view context, const absl::Status& status) {
  return status.ok() ? status : Reworded(status, absl::StrCat(context, ": ", status.message()));
}

// Puts `advice` after it.
inline absl::Status Followed(const absl::Status& error, absl::string_view advice) {
  return Reworded(error, absl::StrCat(error.message(), "; ", advice));
}

// A mark names a case that a caller treats apart, so that the error's code can keep its usual meaning.
inline absl::Status Marked(absl::Status error, absl::string_view mark) {
  error.SetPayload(mark, {});
  return error;
}

inline bool HasMark(const absl::Status& error, absl::string_view mark) { return error.GetPayload(mark).has_value(); }

}  // namespace cudagate

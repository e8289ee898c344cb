// The CUDA errors with which containers end, and what each means.
#pragma once

#include <array>

#include "base/text.h"
#include "compat/facts/findings.h"

namespace cudagate::compat {

// What an error says about other nodes of the same class.
enum class Blame {
  kClass,        // It follows from the image and the kind of node.
  kClassOrNode,  // A broken driver on one node gives it too.
  kNode,
};

struct KnownCrash {
  const char* id;           // It is stored, and so is permanent.
  const FindingKind* kind;  // The finding that would have predicted it. Null if none could.
  Blame blame;
  std::array<string_view, 4> signs;  // A line has one of these. Messages quote the first.
  const char* meaning;
  const char* fix;
  std::array<string_view, 8> subjects;  // For a sign that other software gives too: the line has one of these as well.
};

// The last error in a container's output that is not marked as a warning. Null if there is none.
const KnownCrash* RecogniseCrash(string_view output);
// Null for an id of a later release.
const KnownCrash* FindCrash(string_view id);

}  // namespace cudagate::compat

// Signs are what shows in a command or in an image's files, and what rules ask for by name: see knowledge/signs.txtpb.
#pragma once

#include "base/text.h"

namespace cudagate::compat {

// The signs that have a word in `text`, which is an argument or Python source.
Strings SignsInText(string_view text);

// Whether one of `signs` shows a use of the GPU's video engines.
bool ShowVideoWork(const Strings& signs);

// Whether a built-in rule reads this argument. Profiles keep such words, and hide the others.
bool IsArgumentOfRules(string_view word);

// Every sign's name.
const Strings& SignNames();

}  // namespace cudagate::compat

// Tells which containers the judge cannot tell apart, at a small part of the cost of judging one.
#pragma once

#include "compat/inputs/container.h"
#include "compat/inputs/image.h"

namespace cudagate::compat {

// Equal for containers that get the same verdicts with this image. It goes by what the command starts and not by its
// words, so that the pods of a sweep have one.
std::string FingerprintOfStartup(const ImageVariants& image, const Container& container);

}  // namespace cudagate::compat

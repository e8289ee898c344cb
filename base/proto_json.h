// Protobuf's JSON mapping, in which profiles are stored and verdicts are printed.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "base/text.h"
#include "google/protobuf/message.h"

namespace cudagate {

// Compact, without the fields that are empty.
std::string ToStoredJson(const google::protobuf::Message& message);

// Indented, with every field, so that scripts find each key.
std::string ToPrintedJson(const google::protobuf::Message& message);

// Ignores fields that a later release added.
absl::Status FromJson(const std::string& json, google::protobuf::Message& message);

// Applies Printable to every string, at any depth.
void MakePrintable(google::protobuf::Message& message);

}  // namespace cudagate

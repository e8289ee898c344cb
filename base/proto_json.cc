#include "base/proto_json.h"

#include <vector>

#include "google/protobuf/util/json_util.h"

namespace cudagate {
namespace {

namespace protobuf = google::protobuf;

std::string PrintMessage(const protobuf::Message& message, bool for_people) {
  protobuf::util::JsonPrintOptions options;
  options.add_whitespace = for_people;
  options.always_print_primitive_fields = for_people;
  std::string json;
  // Fails only for google.protobuf.Any, which no message here holds.
  static_cast<void>(protobuf::util::MessageToJsonString(message, &json, options));
  return json;
}

}  // namespace

std::string ToStoredJson(const protobuf::Message& message) { return PrintMessage(message, false); }

std::string ToPrintedJson(const protobuf::Message& message) { return PrintMessage(message, true); }

absl::Status FromJson(const std::string& json, protobuf::Message& message) {
  protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if (protobuf::util::JsonStringToMessage(json, &message, options).ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("not a valid ", message.GetDescriptor()->name()));
}

void MakePrintable(protobuf::Message& message) {
  const protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const protobuf::FieldDescriptor* field : fields) {
    const bool is_text = field->cpp_type() == protobuf::FieldDescriptor::CPPTYPE_STRING;
    const bool is_message = field->cpp_type() == protobuf::FieldDescriptor::CPPTYPE_MESSAGE;
    if (!field->is_repeated()) {
      if (is_text) reflection.SetString(&message, field, Printable(reflection.GetString(message, field)));
      if (is_message) MakePrintable(*reflection.MutableMessage(&message, field));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      if (is_text) {
        reflection.SetRepeatedString(&message, field, i, Printable(reflection.GetRepeatedString(message, field, i)));
      }
      if (is_message) MakePrintable(*reflection.MutableRepeatedMessage(&message, field, i));
    }
  }
}

}  // namespace cudagate

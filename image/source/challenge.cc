#include "image/source/challenge.h"

namespace cudagate::image {
namespace {

// A quoted value may hold commas and equal signs, as a scope or a realm with a query does.
std::map<std::string, std::string> ParametersIn(string_view text) {
  std::map<std::string, std::string> parameters;
  for (size_t equals = text.find('='); equals != string_view::npos; equals = text.find('=')) {
    const string_view before = absl::StripAsciiWhitespace(text.substr(0, equals));
    const std::string name = absl::AsciiStrToLower(before.substr(before.find_last_of(" \t,") + 1));
    text = absl::StripLeadingAsciiWhitespace(text.substr(equals + 1));
    const char end = absl::ConsumePrefix(&text, "\"") ? '"' : ',';
    const std::pair<string_view, string_view> value_and_rest = absl::StrSplit(text, absl::MaxSplits(end, 1));
    parameters.emplace(name, value_and_rest.first);
    text = value_and_rest.second;
  }
  return parameters;
}

}  // namespace

std::optional<Challenge> Challenge::In(const HttpResponse& refusal) {
  const auto [first, last] = refusal.headers.equal_range("www-authenticate");
  if (first == last) return std::nullopt;
  const auto bearer =
      std::find_if(first, last, [](const auto& header) { return absl::StartsWithIgnoreCase(header.second, "bearer"); });
  if (bearer == last) return Challenge();
  std::map<std::string, std::string> parameters = ParametersIn(bearer->second);
  return Challenge{true, parameters["realm"], parameters["service"], parameters["scope"]};
}

}  // namespace cudagate::image

#include "image/cloud/surroundings.h"

#include "base/status.h"

namespace cudagate::image {

std::string Surroundings::Variable(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (const string_view value = absl::NullSafeStringView(find_variable(name)); !value.empty())
      return std::string(value);
  }
  return "";
}

absl::StatusOr<std::string> Surroundings::TokenIn(const char* variable) const {
  const absl::StatusOr<std::string> token = ReadFile(Variable({variable}));
  if (!token.ok()) return absl::PermissionDeniedError(absl::StrCat(variable, ": ", token.status().message()));
  return std::string(absl::StripAsciiWhitespace(*token));
}

absl::StatusOr<HttpResponse> Surroundings::Send(string_view service, HttpRequest request) const {
  request.deadline = absl::Now() + absl::Seconds(5);
  request.body_limit = size_t{1} << 20;
  if (trusted_roots) request.tls.ca_pem = *trusted_roots;
  absl::StatusOr<HttpResponse> response = fetch(request);
  if (!response.ok()) return Within(service, response.status());
  return response;
}

absl::StatusOr<std::string> Surroundings::Ask(string_view service, HttpRequest request) const {
  ASSIGN_OR_RETURN(HttpResponse response, Send(service, std::move(request)));
  if (response.ok()) return std::move(response.body);
  const bool may_pass = MayPass(response.code);
  return absl::Status(
      may_pass ? absl::StatusCode::kUnavailable : absl::StatusCode::kPermissionDenied,
      absl::StrCat(service, may_pass ? " falters" : " refused cudagate's identity", " (HTTP ", response.code, ")"));
}

absl::StatusOr<Json> Surroundings::AskForJson(string_view service, HttpRequest request) const {
  ASSIGN_OR_RETURN(const std::string body, Ask(service, std::move(request)));
  return ParseJson(body).value_or(Json());
}

absl::StatusOr<Expiring<std::string>> Surroundings::AskForAccessToken(string_view service, HttpRequest request) const {
  ASSIGN_OR_RETURN(const Json answer, AskForJson(service, std::move(request)));
  const std::string& token = StringAt(answer, "access_token");
  if (token.empty()) return NoTokenFrom(service);
  return Expiring<std::string>{token, clock.Now() + absl::Seconds(AsInteger(At(answer, "expires_in")))};
}

HttpRequest FormRequest(const std::string& url, const StringMap& fields) {
  const auto append = [](std::string* body, const auto& field) {
    absl::StrAppend(body, field.first, "=", UrlEscape(field.second));
  };
  return {.method = "POST",
          .url = url,
          .headers = {"Content-Type: application/x-www-form-urlencoded"},
          .body = absl::StrJoin(fields, "&", append)};
}

absl::Status NoTokenFrom(string_view service) { return absl::UnknownError(absl::StrCat(service, " gave no token")); }

}  // namespace cudagate::image

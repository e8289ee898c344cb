#include "image/source/registry.h"

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "base/json.h"
#include "base/sha256.h"
#include "base/status.h"

namespace cudagate::image {
namespace {

constexpr char kAcceptManifests[] =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";

absl::Status StatusOfCode(int code) {
  if (code == 401 || code == 403) {
    return absl::PermissionDeniedError(
        absl::StrCat("access denied (HTTP ", code, "); check the name and the credentials"));
  }
  if (code == 404) return absl::NotFoundError("no such image (HTTP 404)");
  const bool passing = code == 408 || code == 429 || code >= 500;
  return {passing ? absl::StatusCode::kUnavailable : absl::StatusCode::kUnknown,
          absl::StrCat(code == 429 ? "rate limited" : "unexpected answer", " (HTTP ", code, ")")};
}

// The value of `name` in a challenge such as: Bearer realm="https://auth.example/token",service="registry"
std::string ChallengeParameter(const std::string& challenge, string_view name) {
  const size_t start = absl::AsciiStrToLower(challenge).find(absl::StrCat(name, "="));
  if (start == std::string::npos) return "";
  string_view value = string_view(challenge).substr(start + name.size() + 1);
  const char end = absl::ConsumePrefix(&value, "\"") ? '"' : ',';
  return std::string(value.substr(0, value.find(end)));
}

std::string BasicAuthorization(const Credential& credential) {
  return "Authorization: Basic " + absl::Base64Escape(credential.username + ":" + credential.password);
}

// Rate limits go by account, and one user's must not silence another's.
std::string AccountOf(const Reference& reference, const std::vector<Credential>& credentials) {
  std::string account = reference.registry;
  for (const Credential& one : credentials)
    absl::StrAppend(&account, "\n", one.username, one.password, one.identity_token);
  return Sha256Of(account);
}

}  // namespace

Registry::Registry(Reference reference, RegistryOptions options)
    : reference_(std::move(reference)),
      options_(std::move(options)),
      may_speak_http_(IsLoopback(reference_.registry) || Contains(options_.access.plain_http, reference_.registry)),
      backoff_(AccountOf(reference_, options_.credentials), reference_.repository, options_.first_pause,
               options_.stop) {}

// Credentials go only to the origin that they are for: a blob's redirect usually leads to another company's storage.
absl::StatusOr<HttpResponse> Registry::FetchFollowing(HttpRequest request, const std::string& authorization) const {
  const std::string origin = OriginOf(request.url);
  const Strings headers = request.headers;
  if (options_.access.trusted_roots) request.tls.ca_pem = *options_.access.trusted_roots;
  for (int redirects = 0; redirects <= 10; ++redirects) {
    const std::string target = OriginOf(request.url);
    if (!may_speak_http_ && !absl::StartsWith(target, "https://"))
      return absl::FailedPreconditionError("it sent us on to plain HTTP");
    if (target.empty()) return absl::FailedPreconditionError("it sent us on to something that is no URL");
    request.refuse_local = options_.access.Guards(target);
    request.proxy = IsLoopback(target.substr(target.find("://") + 3)) ? std::optional<std::string>("") : std::nullopt;
    request.headers = headers;
    if (!authorization.empty() && target == origin) request.headers.push_back(authorization);
    ASSIGN_OR_RETURN(HttpResponse response, Fetch(request));
    if (response.code / 100 != 3 || response.redirect.empty() || !request.body.empty()) {
      // Only the origin itself may ask for credentials.
      if (target != origin) response.headers.erase("www-authenticate");
      if (response.code == 429) backoff_.KeepQuietFor(response.RetryAfter(absl::Now()), Backoff::Scope::kAccount);
      if (response.code >= 500) backoff_.KeepQuietFor(response.RetryAfter(absl::Now()), Backoff::Scope::kRepository);
      return response;
    }
    request.url = response.redirect;
  }
  return absl::FailedPreconditionError("over 10 redirects");
}

HttpRequest Registry::DocumentRequest() const {
  return {.headers = {kAcceptManifests},
          .deadline = absl::Now() + options_.document_timeout,
          .stop = options_.stop,
          .body_limit = kLargestDocument};
}

std::string Registry::TopPath() const {
  return "manifests/" + (reference_.digest ? reference_.digest->ToString() : reference_.tag);
}

Registry::Session Registry::CurrentSession() {
  const std::scoped_lock lock(mutex_);
  return session_;
}

void Registry::Remember(const Session& session) {
  const std::scoped_lock lock(mutex_);
  session_ = session;
}

std::string Registry::ApiRoot(const Session& session) const {
  const string_view host =
      reference_.registry == kDockerHub ? "registry-1.docker.io" : string_view(reference_.registry);
  return absl::StrCat(session.scheme, "://", host, "/v2/");
}

absl::StatusOr<HttpResponse> Registry::Send(const Session& session, const std::string& path,
                                            HttpRequest request) const {
  request.url = absl::StrCat(ApiRoot(session), reference_.repository, "/", path);
  return FetchFollowing(std::move(request), session.authorization);
}

absl::StatusOr<std::string> Registry::Authorize(const Session& session, const HttpResponse& refusal) const {
  const Credential* credential =
      session.credential < options_.credentials.size() ? &options_.credentials[session.credential] : nullptr;
  const auto [first, last] = refusal.headers.equal_range("www-authenticate");
  const auto bearer =
      std::find_if(first, last, [](const auto& header) { return absl::StartsWithIgnoreCase(header.second, "bearer"); });
  if (bearer == last) {
    if (first == last || credential == nullptr) return StatusOfCode(refusal.code);
    return BasicAuthorization(*credential);
  }
  const std::string query = absl::StrCat("service=", UrlEscape(ChallengeParameter(bearer->second, "service")),
                                         "&scope=", UrlEscape("repository:" + reference_.repository + ":pull"));
  HttpRequest request = DocumentRequest();
  request.headers.clear();
  request.url = ChallengeParameter(bearer->second, "realm");
  std::string authorization;
  if (credential != nullptr && !credential->identity_token.empty()) {
    request.method = "POST";
    request.body = absl::StrCat(
        query, "&client_id=cudagate&grant_type=refresh_token&refresh_token=", UrlEscape(credential->identity_token));
  } else {
    absl::StrAppend(&request.url, absl::StrContains(request.url, '?') ? "&" : "?", query);
    if (credential != nullptr) authorization = BasicAuthorization(*credential);
  }
  const absl::StatusOr<HttpResponse> response = FetchFollowing(request, authorization);
  if (!response.ok()) return Within("token service", response.status());
  if (!response->ok()) return Within("token service", StatusOfCode(response->code));
  const Json answer = ParseJson(response->body).value_or(Json());
  const std::string& token = StringAt(answer, answer.contains("token") ? "token" : "access_token");
  if (token.empty()) return absl::UnknownError("token service: it gave no token");
  return "Authorization: Bearer " + token;
}

absl::StatusOr<HttpResponse> Registry::Call(const std::string& path, const HttpRequest& request) {
  Session session = CurrentSession();
  absl::StatusOr<HttpResponse> response = Send(session, path, request);
  if (HasMark(response.status(), kFailedHandshake) && may_speak_http_ && session.scheme == "https") {
    session.scheme = "http";
    Remember(session);
    response = Send(session, path, request);
  }
  if (response.ok() && response->code == 401) {  // Also when a token expires in the middle of a scan.
    const absl::StatusOr<std::string> authorization = Authorize(session, *response);
    RETURN_IF_ERROR(authorization.status());
    session.authorization = *authorization;
    Remember(session);
    response = Send(session, path, request);
  }
  if (response.ok() && !response->ok()) return StatusOfCode(response->code);
  return response;
}

absl::StatusOr<HttpResponse> Registry::CallForDocument(const std::string& path, const std::string& method) {
  absl::StatusOr<HttpResponse> response;
  const auto attempt = [&] {
    HttpRequest request = DocumentRequest();
    request.method = method;
    response = Call(path, request);
    return response.status();
  };
  RETURN_IF_ERROR(Within(reference_.registry, backoff_.Retry(attempt)));
  return response;
}

absl::StatusOr<std::string> Registry::ReadTop() {
  absl::StatusOr<HttpResponse> response;
  for (size_t credential = 0; credential <= options_.credentials.size(); ++credential) {
    Remember({CurrentSession().scheme, "", credential});
    response = CallForDocument(TopPath());
    // Some registries hide what a credential may not read behind 404.
    if (!absl::IsPermissionDenied(response.status()) && !absl::IsNotFound(response.status())) break;
    if (credential + 1 == options_.credentials.size() && absl::IsNotFound(response.status())) break;
  }
  if (!response.ok()) return response.status();
  if (reference_.digest && Digest::Of(response->body) != *reference_.digest) {
    return absl::DataLossError("the manifest does not match its digest");
  }
  return std::move(response->body);
}

absl::StatusOr<std::string> Registry::ReadDocument(DocumentKind kind, const Digest& digest) {
  const char* collection = kind == DocumentKind::kManifest ? "manifests/" : "blobs/";
  ASSIGN_OR_RETURN(HttpResponse response, CallForDocument(collection + digest.ToString()));
  return std::move(response.body);
}

absl::Status Registry::ReadBlob(const Digest& digest, const ByteSink& sink) {
  int64_t received = 0;
  absl::Status refusal;  // The sink's own, which no retry mends.
  const auto count = [&](string_view bytes) {
    received += static_cast<int64_t>(bytes.size());
    return refusal = sink(bytes);
  };
  const auto attempt = [&] {
    const HttpRequest request{
        .deadline = options_.blob_deadline, .stop = options_.stop, .resume_from = received, .sink = count};
    const absl::Status status = Call("blobs/" + digest.ToString(), request).status();
    if (!refusal.ok()) return absl::OkStatus();
    if (!status.ok() && absl::Now() >= request.deadline)
      return Marked(absl::OutOfRangeError("the scan ran out of time"), kOutOfTime);
    return absl::IsDeadlineExceeded(status) ? absl::UnavailableError("the download has stalled") : status;
  };
  // A download that gets on deserves more attempts.
  constexpr int64_t kProgress = int64_t{1} << 20;
  absl::Status status;
  for (int64_t before = -kProgress; received - before >= kProgress;) {
    before = received;
    status = backoff_.Retry(attempt);
    if (!absl::IsUnavailable(status)) break;
  }
  return refusal.ok() ? Within(reference_.registry, status) : refusal;
}

bool Registry::IsUp() {
  const absl::StatusOr<HttpResponse> response = FetchFollowing(
      {.url = ApiRoot(CurrentSession()), .deadline = absl::Now() + absl::Seconds(5), .stop = options_.stop}, "");
  return response.ok() && !absl::IsUnavailable(StatusOfCode(response->code));
}

bool Registry::HasBlob(const Digest& digest) { return CallForDocument("blobs/" + digest.ToString(), "HEAD").ok(); }

bool Registry::StillNames(const Digest& digest) {
  const absl::StatusOr<HttpResponse> response = CallForDocument(TopPath(), "HEAD");
  return response.ok() && response->Header("docker-content-digest") == digest.ToString();
}

}  // namespace cudagate::image

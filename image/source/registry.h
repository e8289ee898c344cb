// A client of the OCI distribution API. No error quotes a credential or a response body.
#pragma once

#include <mutex>
#include <stop_token>
#include <vector>

#include "base/http_client.h"
#include "image/source/access.h"
#include "image/source/backoff.h"
#include "image/source/credentials.h"
#include "image/source/store.h"

namespace cudagate::image {

struct RegistryOptions {
  std::vector<Credential> credentials;  // Tried in order, then none.
  Access access;
  absl::Duration document_timeout = absl::Seconds(20);
  absl::Time blob_deadline = absl::InfiniteFuture();     // An error's body can trickle, and never reaches the sink.
  absl::Duration first_pause = absl::Milliseconds(250);  // Before a retry.
  std::stop_token stop;
};

class Registry : public Store {
 public:
  Registry(Reference reference, RegistryOptions options);

  absl::StatusOr<std::string> ReadTop() override;
  absl::StatusOr<std::string> ReadDocument(DocumentKind kind, const Digest& digest) override;
  // A broken download goes on where it stopped.
  absl::Status ReadBlob(const Digest& digest, const ByteSink& sink) override;

  // Whether these credentials could read the blob.
  bool HasBlob(const Digest& digest);

  // Whether the reference still names `digest`. It uses HEAD, which Docker Hub does not count as a pull.
  bool StillNames(const Digest& digest);

  // Whether the registry as a whole answers, whatever ails this repository. It asks once, without credentials.
  bool IsUp();

 private:
  struct Session {
    std::string scheme = "https";
    std::string authorization;
    size_t credential = 0;
  };

  HttpRequest DocumentRequest() const;
  std::string TopPath() const;
  std::string ApiRoot(const Session& session) const;
  Session CurrentSession();
  void Remember(const Session& session);
  absl::StatusOr<HttpResponse> CallForDocument(const std::string& path, const std::string& method = "GET");
  absl::StatusOr<HttpResponse> Call(const std::string& path, const HttpRequest& request);
  absl::StatusOr<HttpResponse> FetchFollowing(HttpRequest request, const std::string& authorization) const;
  absl::StatusOr<HttpResponse> Send(const Session& session, const std::string& path, HttpRequest request) const;
  absl::StatusOr<std::string> Authorize(const Session& session, const HttpResponse& refusal) const;

  const Reference reference_;
  const RegistryOptions options_;
  const bool may_speak_http_;
  const Backoff backoff_;
  std::mutex mutex_;  // Guards session_.
  Session session_;
};

}  // namespace cudagate::image

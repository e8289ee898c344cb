// Artifact Registry takes the access token of GKE's metadata server for a password.

#include "base/status.h"
#include "image/cloud/cloud.h"
#include "image/cloud/token_cache.h"

namespace cudagate::image {
namespace {

// The hosts of the kubelet's auth-provider-gcp.
bool IsGoogleRegistry(string_view host) {
  return MatchesAnyHost(host, {"gcr.io", "*.gcr.io", "*.pkg.dev", "container.cloud.google.com"});
}

class GoogleLogin : public Login {
 public:
  explicit GoogleLogin(Surroundings surroundings) : surroundings_(std::move(surroundings)) {}

  bool Serves(string_view host) const override { return IsGoogleRegistry(host); }

  absl::StatusOr<Credential> For(const std::string& /*registry*/) override {
    ASSIGN_OR_RETURN(const auto access, tokens_.Get("", [this] { return FetchToken(); }));
    return Credential{"oauth2accesstoken", access.token};
  }

 private:
  absl::StatusOr<Expiring<std::string>> FetchToken() const {
    const std::string host = surroundings_.Variable({"GCE_METADATA_HOST"});
    const HttpRequest request{.url = absl::StrCat("http://", host.empty() ? "metadata.google.internal" : host,
                                                  "/computeMetadata/v1/instance/service-accounts/default/token"),
                              .headers = {"Metadata-Flavor: Google"},
                              .proxy = ""};
    return surroundings_.AskForAccessToken("Google's metadata server", request);
  }

  const Surroundings surroundings_;
  TokenCache<std::string> tokens_{surroundings_.clock};
};

}  // namespace

const Cloud kGoogle = {"gcp", "the role roles/artifactregistry.reader", IsGoogleRegistry, NewLogin<GoogleLogin>};

}  // namespace cudagate::image

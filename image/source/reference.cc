#include "image/source/reference.h"

#include <arpa/inet.h>

#include "base/sha256.h"
#include "base/status.h"

namespace cudagate::image {
namespace {

bool OnlyAlnumAnd(string_view text, string_view others) {
  return !text.empty() &&
         std::ranges::all_of(text, [&](char c) { return absl::ascii_isalnum(c) || absl::StrContains(others, c); });
}

bool IsPathComponent(string_view text) {
  return OnlyAlnumAnd(text, "._-") && std::ranges::none_of(text, absl::ascii_isupper) &&
         absl::ascii_isalnum(text.front()) && absl::ascii_isalnum(text.back());
}

}  // namespace

absl::StatusOr<Digest> Digest::Parse(string_view text) {
  if (!absl::ConsumePrefix(&text, "sha256:") || text.size() != 64 ||
      text.find_first_not_of("0123456789abcdef") != string_view::npos) {
    return absl::InvalidArgumentError("a digest is \"sha256:\" and 64 hexadecimal digits");
  }
  return Digest(std::string(text));
}

Digest Digest::Of(string_view bytes) { return Digest(Sha256Of(bytes)); }

std::string NormalRegistry(string_view host) {
  const std::string lower = absl::AsciiStrToLower(host);
  return IsOneOf(lower, {"index.docker.io", "registry-1.docker.io"}) ? kDockerHub : lower;
}

absl::StatusOr<Reference> Reference::Parse(string_view text) {
  // It never repeats the text, which may be a URL with a password.
  const auto invalid = [](string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("not an image reference: ", why));
  };
  text = absl::StripPrefix(absl::StripAsciiWhitespace(text), "docker://");
  if (text.size() > 512) return invalid("it is longer than 512 bytes");
  if (absl::StrContains(text, "://")) return invalid("leave out the URL's scheme");
  Reference reference{.registry = kDockerHub, .tag = "latest"};
  if (const size_t at = text.find('@'); at != string_view::npos) {
    const absl::StatusOr<Digest> digest = Digest::Parse(text.substr(at + 1));
    if (!digest.ok()) return invalid(digest.status().message());
    reference.digest = *digest;
    text = text.substr(0, at);
  }
  const string_view first = text.substr(0, text.find('/'));
  if (first != text && (ContainsAny(first, {".", ":"}) || first == "localhost")) {
    if (!OnlyAlnumAnd(first, ".-:[]") || first.front() == '.') return invalid("the registry is no host name");
    reference.registry = NormalRegistry(first);
    text.remove_prefix(first.size() + 1);
  }
  if (const size_t colon = text.find(':'); colon != string_view::npos) {
    const string_view tag = text.substr(colon + 1);
    if (!OnlyAlnumAnd(tag, "._-") || StartsWithAny(tag, {".", "-"}))
      return invalid("a tag has letters, digits and ._- only");
    reference.tag = std::string(tag);
    text = text.substr(0, colon);
  }
  for (const string_view component : absl::StrSplit(text, '/')) {
    if (!IsPathComponent(component)) return invalid("a name has lower-case letters, digits and ._-/ only");
  }
  const bool official = reference.registry == kDockerHub && !absl::StrContains(text, '/');
  reference.repository = absl::StrCat(official ? "library/" : "", text);
  return reference;
}

std::string Reference::ToString() const {
  return absl::StrCat(registry, "/", repository, digest ? "@" + digest->ToString() : ":" + tag);
}

bool IsLoopback(string_view registry) {
  if (absl::StartsWith(registry, "[::1]")) return true;
  const std::string host(registry.substr(0, registry.find(':')));
  in_addr address{};
  return host == "localhost" || (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

}  // namespace cudagate::image

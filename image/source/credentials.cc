#include "image/source/credentials.h"

#include <fnmatch.h>

#include "absl/strings/escaping.h"
#include "base/json.h"
#include "base/status.h"

namespace cudagate::image {

Pattern Pattern::Parse(string_view text) {
  if (!absl::ConsumePrefix(&text, "https://")) absl::ConsumePrefix(&text, "http://");
  const std::pair<string_view, string_view> parts = absl::StrSplit(text, absl::MaxSplits('/', 1));
  string_view path = parts.second;
  if (IsOneOf(path, {"v1", "v2"})) path = "";
  if (!absl::ConsumePrefix(&path, "v1/")) absl::ConsumePrefix(&path, "v2/");
  return {NormalRegistry(parts.first), std::string(path)};
}

bool Pattern::MatchesHost(string_view registry) const {
  if (host == registry) return true;
  const std::pair<string_view, string_view> wanted = absl::StrSplit(host, absl::MaxSplits(':', 1));
  const std::pair<string_view, string_view> actual = absl::StrSplit(registry, absl::MaxSplits(':', 1));
  const Strings globs = absl::StrSplit(wanted.first, '.');
  const Strings labels = absl::StrSplit(actual.first, '.');
  return wanted.second == actual.second &&
         std::ranges::equal(globs, labels, [](const std::string& glob, const std::string& label) {
           return fnmatch(glob.c_str(), label.c_str(), 0) == 0;
         });
}

bool Pattern::Matches(const Reference& reference) const {
  return MatchesHost(reference.registry) && absl::StartsWith(reference.repository, path);
}

absl::Status Keyring::Add(string_view json) {
  ASSIGN_OR_RETURN(const Json config, ParseJson(json));
  const Json& entries = config.contains("auths") ? At(config, "auths") : config;
  if (!entries.is_object()) return absl::OkStatus();
  for (const auto& [key, entry] : entries.items()) {
    Credential credential{StringAt(entry, "username"), StringAt(entry, "password"), StringAt(entry, "identitytoken")};
    if (const std::string& auth = StringAt(entry, "auth"); !auth.empty()) {
      std::string decoded;
      if (!absl::Base64Unescape(auth, &decoded) || !absl::StrContains(decoded, ':')) {
        return absl::InvalidArgumentError(
            absl::StrCat("\"auth\" for ", Quoted(key), " is not base64 of USER:PASSWORD"));
      }
      // `echo USER:PASSWORD | base64` encodes a line break too.
      const std::pair<string_view, string_view> parts =
          absl::StrSplit(absl::StripSuffix(decoded, "\n"), absl::MaxSplits(':', 1));
      credential.username = std::string(parts.first);
      credential.password = std::string(parts.second);
    }
    if (!credential.password.empty() || !credential.identity_token.empty())
      by_pattern_.emplace(Pattern::Parse(key), credential);
  }
  return absl::OkStatus();
}

std::vector<Credential> Keyring::For(const Reference& reference) const {
  std::vector<Credential> matches;
  for (const auto& [pattern, credential] : by_pattern_) {
    if (pattern.Matches(reference)) matches.push_back(credential);
  }
  return matches;
}

}  // namespace cudagate::image

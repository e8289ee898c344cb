// No test here sends anything to an address that is guarded, other than to its own server on loopback.
#include "image/source/access.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/addresses.h"
#include "base/http_client.h"
#include "image/source/credential_provider.h"
#include "tests/support/loopback.h"
#include "tests/support/scratch.h"

namespace cudagate::testing {
namespace {

using ::testing::HasSubstr;

std::string SourcesOf(const image::Access& access, const char* name) {
  const auto sources = access.SourcesOf(image::Reference::Parse(name).value());
  if (!sources.ok()) return "refused";
  return absl::StrJoin(*sources, " ", [](std::string* out, const image::Reference& one) { *out += one.ToString(); });
}

TEST(Access, OnlyAllowedRegistriesAndWholePathsAreRead) {
  const image::Access access{.allowed = {"ghcr.io/team", "*.pkg.dev", "index.docker.io"}};
  for (const char* name : {"ghcr.io/team/app", "ghcr.io/team", "eu.pkg.dev/a", "ubuntu"})
    EXPECT_NE(SourcesOf(access, name), "refused") << name;
  for (const char* name :
       {"ghcr.io/team-of-strangers/app", "ghcr.io:444/team/app", "pkg.dev/a", "eu.pkg.dev.example/a"})
    EXPECT_EQ(SourcesOf(access, name), "refused") << name;
}

TEST(Access, MirrorsComeFirstAndKeepThePath) {
  const image::Access access{.mirrors = {{"docker.io", {"a.example/hub/", "b.example:5000"}}}};
  EXPECT_EQ(SourcesOf(access, "ubuntu:1"),
            "a.example/hub/library/ubuntu:1 b.example:5000/library/ubuntu:1 docker.io/library/ubuntu:1");
  EXPECT_EQ(SourcesOf(access, "ghcr.io/a:1"), "ghcr.io/a:1");
}

TEST(Access, OnlyAnExactNameLiftsTheGuard) {
  const image::Access access{
      .allowed = {"*.*.*.*", "localhost/team"}, .plain_http = {"127.0.0.1:5000"}, .guards_addresses = true};
  for (const char* url : {"http://127.0.0.1:5000/v2/", "https://localhost/token"})
    EXPECT_FALSE(access.Guards(OriginOf(url))) << url;
  for (const char* url : {"http://127.0.0.1:5001/", "http://127.0.0.1:5000@127.0.0.2/", "https://localhost:444/"})
    EXPECT_TRUE(access.Guards(OriginOf(url))) << url;
}

TEST(Addresses, LocalOnesAreKnownInEverySpelling) {
  for (const char* host :
       {"localhost", "A.LocalHost.", "127.0.0.1", "127.1", "2130706433", "0x7f.1", "0.0.0.0", "169.254.169.254",
        "0251.0376.0.1", "100.100.100.200", "[::1]", "[::]", "[::ffff:169.254.169.254]", "[64:ff9b::7f00:1]",
        "[fe80::1]", "[febf::1]", "[fd00:ec2::254]", "[fd20:ce::254]"}) {
    EXPECT_TRUE(IsLocalHost(host)) << host;
  }
  for (const char* host : {"10.0.0.1", "169.255.0.1", "128.0.0.1", "[fd00::1]", "[fec0::1]", "[::ffff:10.0.0.1]",
                           "notlocalhost", "127.0.0.1.example"})
    EXPECT_FALSE(IsLocalHost(host)) << host;
}

// The server is named as the proxy only so that a made-up name leads to loopback, as a metadata server's name does.
TEST(Addresses, AGuardedRequestDoesNotTakeOverAnOpenConnection) {
  const LoopbackServer server([](const serve::Request& /*request*/) { return serve::Response(); });
  HttpRequest request{.url = "http://metadata.invalid" + server.Host().substr(server.Host().find(':')),
                      .proxy = server.Url()};
  ASSERT_TRUE(Fetch(request).ok());
  request.refuse_local = true;
  EXPECT_THAT(std::string(Fetch(request).status().message()), HasSubstr("loopback or link-local"));
}

class ProviderTest : public ::testing::Test {
 protected:
  // The program notes its arguments, a variable and its input, and then runs `script`.
  image::CredentialProvider ProviderThat(const std::string& script) const {
    const std::string path = scratch.Write(
        "login", absl::StrCat("#!/bin/sh\necho \"$1 $REGION $(cat)\" >>", scratch.Path("calls"), "\n", script));
    chmod(path.c_str(), S_IRWXU);
    return {Json::parse(R"json({"name": "login", "matchImages": ["*.cloud.example"], "defaultCacheDuration": "1h",
                            "args": ["$(a b)"], "env": [{"name": "REGION", "value": "north"}]})json"),
            scratch.Path()};
  }

  static std::string Answering(const std::string& fields) {
    return absl::StrCat(
        R"(echo '{"kind": "CredentialProviderResponse", "auth": {"*.cloud.example": {"username": "u", "password": "p"}}, )",
        fields, "}'");
  }

  static absl::StatusOr<std::vector<image::Credential>> Ask(image::CredentialProvider& provider, const char* name) {
    return provider.For(image::Reference::Parse(name).value());
  }

  ScratchDirectory scratch;
};

TEST_F(ProviderTest, IsAskedAsTheKubeletAsksAndAsOftenAsItsAnswerSays) {
  const std::pair<const char*, int> cases[] = {{R"("cacheKeyType": "Image")", 3},
                                               {R"("cacheKeyType": "Registry")", 2},
                                               {R"("cacheKeyType": "Global")", 1},
                                               {R"("cacheKeyType": "Global", "cacheDuration": "0s")", 4}};
  for (const auto& [fields, calls] : cases) {
    scratch.Write("calls", "");
    image::CredentialProvider provider = ProviderThat(Answering(fields));
    for (const char* name : {"a.cloud.example/x:1", "a.cloud.example/x:2", "a.cloud.example/y", "b.cloud.example/x"})
      EXPECT_THAT(Ask(provider, name).value(), ::testing::ElementsAre(image::Credential{"u", "p"}));
    EXPECT_THAT(Ask(provider, "other.example/x").value(), ::testing::IsEmpty());
    EXPECT_EQ(std::ranges::count(scratch.Read("calls"), '\n'), calls) << fields;
  }
  EXPECT_THAT(
      scratch.Read("calls"),
      ::testing::StartsWith(
          R"($(a b) north {"apiVersion":"credentialprovider.kubelet.k8s.io/v1","image":"a.cloud.example/x","kind":"CredentialProviderRequest"})"));
}

TEST_F(ProviderTest, ItsFailureShowsNoneOfItsOutput) {
  image::CredentialProvider provider = ProviderThat("echo hunter2; echo hunter2 >&2; exit 3");
  const std::string message(Ask(provider, "a.cloud.example/x").status().message());
  EXPECT_THAT(message, HasSubstr("exit status 3"));
  EXPECT_FALSE(absl::StrContains(message, "hunter2"));
}

TEST(Execute, EndsAProgramThatHangsOrBabbles) {
  EXPECT_TRUE(absl::IsDeadlineExceeded(
      Execute({.argv = {"sleep", "600"}, .deadline = absl::Now() + absl::Milliseconds(50)}).status()));
  EXPECT_THAT(std::string(Execute({.argv = {"yes"}}).status().message()), HasSubstr("limit of 1 MiB"));
}

TEST(Execute, NamesAMissingProgram) { EXPECT_TRUE(absl::IsNotFound(Execute({.argv = {"/no/such/program"}}).status())); }

}  // namespace
}  // namespace cudagate::testing

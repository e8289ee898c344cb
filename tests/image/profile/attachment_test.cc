#include "image/profile/attachment.h"

#include "base/proto_json.h"
#include "image/source/referrers.h"
#include "tests/compat/verdicts.h"
#include "tests/support/uploads.h"

namespace cudagate::testing {
namespace {

class AttachmentTest : public ::testing::TestWithParam<bool> {
 protected:
  AttachmentTest() {
    uploads.has_referrers_api = GetParam();
    profile.set_digest(digest.ToString());
  }

  Blobs blobs;
  const Json manifest = blobs.AddImage(With(VoltaTorch()));
  const image::Digest digest = image::Digest::Parse(StringAt(manifest, "digest")).value();
  ImageProfile profile = ImageOf({With(VoltaTorch())})->profile();
  Uploads uploads;
  const FakeRegistry server{blobs, manifest, std::ref(uploads)};
  image::Registry registry{image::Reference::Parse(server.Image()).value(),
                           {.access = {.plain_http = {server.Host()}}, .pushes = true}};
};

TEST_P(AttachmentTest, TheProfileOfTheLatestScannerIsFoundAmongOtherArtifacts) {
  ASSERT_TRUE(registry.Identify().ok());
  ASSERT_TRUE(image::PushReferrer(registry, digest, {"application/signature", "signed"}).ok());
  EXPECT_FALSE(image::FetchAttachedProfile(registry, digest).value());
  const image::Digest artifact = image::AttachProfile(registry, digest, profile).value();
  EXPECT_EQ(image::AttachProfile(registry, digest, profile).value(), artifact);
  ImageProfile older = profile;
  older.clear_scanner_version();
  ASSERT_TRUE(image::AttachProfile(registry, digest, older).ok());

  EXPECT_EQ(ToStoredJson(image::FetchAttachedProfile(registry, digest).value().value()), ToStoredJson(profile));
  EXPECT_EQ(image::ListReferrers(registry, digest, "application/signature").value().size(), 1);
  EXPECT_EQ(image::ListReferrers(registry, digest, "application/vnd.cudagate.profile.v1+json").value().size(), 2);
  EXPECT_EQ(registry.CallForDocument("manifests/sha256-" + digest.hex()).ok(), !uploads.has_referrers_api);
}

INSTANTIATE_TEST_SUITE_P(, AttachmentTest, ::testing::Bool(),
                         [](const auto& api) { return api.param ? "ByReferrersApi" : "ByTag"; });

TEST(AttachedProfile, IsRefusedUnlessTheScannerCouldHaveWrittenItForThatImage) {
  const image::Digest digest = image::Digest::Of("image");
  const auto refusal_of = [&](const Json& change) {
    Json profile = {{"formatVersion", 1}, {"digest", digest.ToString()}};
    profile.merge_patch(change);
    return std::string(image::ParseAttachedProfile(Dump(profile), digest).status().message());
  };
  using ::testing::HasSubstr;
  EXPECT_EQ(refusal_of(Json::object()), "");
  EXPECT_THAT(refusal_of({{"formatVersion", 2}}), HasSubstr("unknown format"));
  EXPECT_THAT(refusal_of({{"digest", image::Digest::Of("other").ToString()}}), HasSubstr("another image"));
  EXPECT_THAT(refusal_of({{"architecture", std::string(size_t{1} << 20, 'a')}}), HasSubstr("limit of 1 MiB"));
  EXPECT_THAT(refusal_of({{"binaries", Json::array_t(100'000, Json::object())}}), HasSubstr("8 MiB of memory"));
  EXPECT_THAT(refusal_of({{"sites", Json::array({{{"path", "a/../b"}}})}}), HasSubstr("no scanner writes"));
}

}  // namespace
}  // namespace cudagate::testing

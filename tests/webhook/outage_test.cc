// The daemons while the API server answers only in part, which the real one cannot be held in.
#include "tests/policy/decision_fixture.h"
#include "cluster/metrics.h"
#include "inspector/scans.h"

namespace cudagate::testing {
namespace {

double ValueOfSeries(const std::string& series) {
  double value = 0;
  const std::string page = webhook::OwnMetrics().Serve().body;
  for (string_view line : absl::StrSplit(page, '\n')) {
    if (absl::ConsumePrefix(&line, series) && absl::SimpleAtod(line, &value)) break;
  }
  return value;
}

class OutageTest : public ::testing::Test {
 protected:
  // It lists one node, and refuses to watch it or to read any profile.
  static serve::Response AnswerInPart(const serve::Request& request) {
    const bool nodes = request.Path() == "/api/v1/nodes";
    if (absl::StrContains(request.target, "watch=true")) return {nodes ? 503 : 200};
    if (absl::StrContains(request.target, "cudaimages")) return {503};
    Json list = {{"metadata", {{"resourceVersion", "1"}}}};
    if (nodes) {
      list["items"][0]["metadata"] = {
          {"name", "a"}, {"annotations", {{compat::kProfileAnnotation, ToStoredJson(ProfileOf("A100 535.104.05"))}}}};
    }
    return {200, Dump(list)};
  }

  std::unique_ptr<serve::HttpServer> server = serve::HttpServer::Start({.address = "127.0.0.1"}, AnswerInPart).value();
  kube::Client client{{.server = absl::StrCat("http://127.0.0.1:", server->port()), .proxy = ""}};
};

TEST_F(OutageTest, WhileTheNodesMayBeStaleAPodIsAdmittedAndCountsAsUnjudged) {
  webhook::Admission admission(client, {});
  while (!admission.IsReady() || ValueOfSeries(R"(cudagate_errors_total{action="watch"})") < 2)
    absl::SleepFor(absl::Milliseconds(10));
  const Json review = Json::parse(R"({"request": {"uid": "1", "namespace": "team", "object": {
      "metadata": {"annotations": {"cudagate.io/driver": "570"}},
      "spec": {"containers": [{"name": "a", "imagePullPolicy": "Never"}]}}}})");
  const Json response = Json::parse(admission.Serve({"POST", "/validate", {}, Dump(review)}).body)["response"];
  EXPECT_EQ(response["allowed"], true);
  EXPECT_THAT(AsStrings(response["warnings"]), ::testing::ElementsAre(::testing::HasSubstr("[annotation-unmet]")));
  EXPECT_EQ(ValueOfSeries(R"(cudagate_fail_open_total{reason="stale-fleet"})"), 1);
  EXPECT_EQ(ValueOfSeries(R"(cudagate_verdicts_total{verdict="unknown"})"), 1);
  EXPECT_EQ(ValueOfSeries(R"(cudagate_verdicts_total{verdict="fails"})"), 0);
}

TEST_F(OutageTest, AProfileThatCannotBeLookedUpIsCountedAndIsNoFaultOfTheImage) {
  webhook::Profiles profiles(client);
  const image::Access access;
  webhook::Scans scans(client, profiles, access, {});
  const auto resolved =
      std::make_shared<const webhook::Resolved>(webhook::Resolved{.resolution = {image::Digest::Of("")}});
  while (ValueOfSeries(R"(cudagate_errors_total{action="read a profile"})") < 2) {
    ASSERT_TRUE(scans.Ensure(resolved, resolved->resolution.top, "team").ok());
    absl::SleepFor(absl::Milliseconds(10));
  }
}

}  // namespace
}  // namespace cudagate::testing

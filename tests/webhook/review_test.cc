#include <gmock/gmock.h>

#include "webhook/review.h"

namespace cudagate::testing {
namespace {

TEST(Review, RepeatsTheUidAndRefusesWhatIsNoReview) {
  const auto deny = [](const webhook::Review& review) { return webhook::Answer{review.name_space, {"a\nb"}}; };
  EXPECT_EQ(
      Json::parse(webhook::ServeReview(R"({"request": {"uid": "1", "namespace": "why"}})", deny).body)["response"],
      Json::parse(
          R"({"uid": "1", "allowed": false, "status": {"code": 403, "message": "why"}, "warnings": ["cudagate: a b"]})"));
  for (const std::string& body : {std::string(), std::string("[]"), std::string(R"({"request": 1})"),
                                  std::string(100'000, '[') + std::string(100'000, ']')}) {
    EXPECT_EQ(webhook::ServeReview(body, deny).code, 400);
  }
}

}  // namespace
}  // namespace cudagate::testing

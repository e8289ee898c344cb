#include "cluster/stored/cuda_summary.h"
#include "inspector/publish/report_writer.h"
#include "policy/rules/cuda_rule.h"
#include "tests/cluster/daemon_fixture.h"

namespace cudagate::testing {
namespace {

class PublishTest : public DaemonTest {
 protected:
  void AddRule(const std::string& name, const char* spec) {
    api.Put(absl::StrCat(policy::kCudaRules, "/", name), {{"spec", Json::parse(spec)}});
  }

  // Null for a workload without a report.
  Json FailuresOf(const std::string& uid) const {
    return At(api.Get("/apis/openreports.io/v1alpha1/namespaces/team/reports/cudagate-" + uid), "summary", "fail");
  }

  static constexpr char kAllowance[] = R"({"when": {"namespaces": ["team", "sesame"]}, "allow": ["no-kernel-image"]})";

  cluster::View view{api.Client(), settings, clock};
};

TEST_F(PublishTest, AReportFollowsARuleThatComesAfterItsWorkload) {
  StoreProfile(volta, ImageOf({With(VoltaTorch())})->profile());
  api.Put(PodPath("train"), PodOf(volta, R"({"metadata": {"uid": "1"}})"));
  inspector::ReportWriter writer(view, inspector::kReportApis[0]);
  const auto await_failures = [&](int count) {
    Await([&] {
      clock.Advance(absl::Seconds(1));
      writer.Update({});
      return FailuresOf("1") == count;
    });
  };
  await_failures(1);
  AddRule("lenient", kAllowance);
  await_failures(0);
}

TEST_F(PublishTest, AWorkloadCountsOnATaintedNodeThatItsRuntimeClassMayTolerate) {
  StoreProfile(volta, ImageOf({With(VoltaTorch())})->profile());
  Json node = GpuNode("v100", "V100 535.104.05");
  node["spec"]["taints"] = Json::array({{{"key", "sandboxed"}, {"effect", "NoSchedule"}}});
  api.Put("/api/v1/nodes/v100", node);
  Await([&] { return view.nodes.fleet().ClassOfNode("v100") != nullptr; });
  for (const auto& [name, more] :
       {std::pair("classed", R"({"spec": {"runtimeClassName": "kata"}})"), {"plain", "{}"}}) {
    Json cron_job = {{"metadata", {{"namespace", "team"}, {"uid", name}}}};
    cron_job["spec"]["jobTemplate"]["spec"]["template"] = PodOf(volta, more);
    api.Put(absl::StrCat("/apis/batch/v1/namespaces/team/cronjobs/", name), cron_job);
  }
  inspector::ReportWriter writer(view, inspector::kReportApis[0]);
  Await([&] {
    clock.Advance(absl::Seconds(1));
    writer.Update({});
    return FailuresOf("plain") == 1;
  });
  EXPECT_NE(FailuresOf("classed"), 1);
}

TEST_F(PublishTest, AnEmptyLedgerIsLeftOutOfASummary) {
  const Json object = cluster::CudaSummaryOf("team", cluster::Summary());
  EXPECT_FALSE(object.contains("ledger"));
  ASSERT_TRUE(cluster::StoreCudaSummary(api.Client(), object).ok());
  EXPECT_TRUE(cluster::ReadCudaSummary(api.Client(), "team").ok());
}

TEST_F(PublishTest, ASummaryHasTheRulesOfItsNamespaceAndNamesNoOther) {
  AddRule("foreign", R"({"when": {"namespaces": ["sesame"]}, "needs": {"driver": ">=550"}})");
  AddRule("general", R"({"when": {"program": "solver"}, "needs": {"driver": ">=550"}})");
  AddRule("lenient", kAllowance);
  Await([&] { return view.rules.Current()->ObjectsFor("sesame").size() == 3; });
  cluster::Summary summary{.rules = view.rules.Current()->ObjectsFor("team")};
  const auto stored = [&] {
    EXPECT_TRUE(cluster::StoreCudaSummary(view.client, cluster::CudaSummaryOf("team", summary)).ok());
    return cluster::ReadCudaSummary(view.client, "team").value();
  };
  const cluster::Summary read = stored();
  ASSERT_EQ(read.rules.size(), 2);
  EXPECT_EQ(StringAt(read.rules.front(), "metadata", "name"), "lenient");
  for (const Json& rule : read.rules) EXPECT_TRUE(policy::ParseCudaRule(rule).ok()) << rule;
  EXPECT_THAT(Dump(read.rules), ::testing::Not(::testing::HasSubstr("sesame")));
  EXPECT_FALSE(read.lacks_rules);
  summary.rules.resize(3000, read.rules.back());
  EXPECT_TRUE(stored().lacks_rules);
}

}  // namespace
}  // namespace cudagate::testing

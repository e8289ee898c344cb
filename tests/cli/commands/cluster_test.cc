// `audit`, `plan` and `explain` on the fleet of the saved nodes. tests/sandbox has them on a real API server.
#include "tests/cli/program.h"

namespace cudagate::testing {
namespace {

class ClusterTest : public ProgramTest {
 protected:
  // A pod on `node` whose tag has since moved on to the Volta build.
  Json& AddPod(const std::string& name, const std::string& node, const Json& running) {
    Json pod = Json::parse(R"({"kind": "Pod", "metadata": {"namespace": "default"},
        "spec": {"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": "1"}}}],
                 "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]},
        "status": {"phase": "Running", "containerStatuses": [{"name": "main"}]}})");
    pod["metadata"].update({{"name", name}, {"uid", name}});
    pod["spec"]["nodeName"] = node;
    pod["spec"]["containers"][0]["image"] = registry.Image();
    pod["status"]["containerStatuses"][0]["imageID"] = registry.Host() + "/team/app@" + StringAt(running, "digest");
    return pods.emplace_back(pod);
  }

  Output Ask(const Strings& arguments) const {
    const Json all_pods = {{"items", pods}};
    Json deployments;
    deployments["items"][0]["spec"]["template"]["spec"]["containers"][0] = webhook;
    std::map<std::string, Json> documents = {
        {"/api/v1/nodes", {{"items", nodes}}},
        {"/apis/cudagate.io/v1alpha1/cudaimages", {{"items", cuda_images}}},
        {"/api/v1/pods", all_pods},
        {"/api/v1/namespaces/default/events", {{"items", events}}},
        {"/apis/apps/v1/deployments", deployments},
        {"/api/v1/namespaces/default/pods", all_pods},
        {"/api/v1/namespaces/default/pods/" + StringAt(pods.front(), "metadata", "name"), pods.front()}};
    for (const Json& object : cuda_images)
      documents["/apis/cudagate.io/v1alpha1/cudaimages/" + StringAt(object, "metadata", "name")] = object;
    // Any other path has an empty list.
    const LoopbackServer api([&](const serve::Request& request) {
      return serve::Response{200, documents.contains(request.Path()) ? Dump(documents.at(request.Path())) : "{}"};
    });
    scratch.Write(".kube/config",
                  "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\n"
                  "clusters: [{name: a, cluster: {server: '" +
                      api.Url() + "'}}]");
    return Cudagate(arguments);
  }

  Json cpu = blobs.AddImage(Layer().Python().Install({"2.6.0+cpu"}));
  Json ampere = blobs.AddImage(Layer().Python().Install({"2.3.1+cu121", "12.1", "sm_70 sm_80 sm_90"}));
  Json with_ptx = blobs.AddImage(Layer().Python().Install({"2.3.1+cu121", "12.1", "sm_70 sm_80 compute_80"}));
  FakeRegistry registry{blobs, manifest};
  Json nodes = Json::parse(ReadFile(kSavedNodes).value())["nodes"];
  Json::array_t pods;
  Json::array_t cuda_images;
  Json events;
  Json webhook = {{"name", "webhook"}};
};

TEST_F(ClusterTest, AuditJudgesWhatRunsRatherThanWhatTheTagNames) {
  AddPod("fine", "a100-0", ampere);
  EXPECT_EQ(Ask({"audit"}).text, "1 GPU workload in namespace default: runs 1\n");

  AddPod("unlabelled", "new-0", ampere);
  const Output unknown = Ask({"audit"});
  EXPECT_EQ(unknown.status, 3);
  EXPECT_THAT(unknown.text, HasSubstr("node new-0 has no cudagate labels"));

  AddPod("misplaced", "a100-0", manifest);
  for (const char* rank : {"0", "1"}) {
    Json& pod = AddPod(absl::StrCat("tune-", rank), "v100-0", cpu);
    pod["metadata"]["ownerReferences"][0] = {
        {"kind", "PyTorchJob"}, {"name", "tune"}, {"uid", "1"}, {"controller", true}};
    pod["spec"]["containers"][0]["env"][0] = {{"name", "RANK"}, {"value", rank}};
  }
  const Output output = Ask({"audit", "-A"});
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text, ContainsRegex("pod/misplaced +1 +sm80-[^ ]+ +fails +steered +no-kernel-image\n"));
  EXPECT_THAT(output.text, ContainsRegex("pytorchjob/tune +2 +sm70-[^ ]+ +fails +denied +cpu-only-build\n"));
  EXPECT_THAT(output.text, HasSubstr("4 GPU workloads in all namespaces: fails 2, runs 1, unknown 1\n"));
}

TEST_F(ClusterTest, AuditAndExplainAgreeOnASteeredPodWhoseNodesHaveGone) {
  Json& pod = AddPod("steered", "", manifest);
  pod["status"] = {{"phase", "Pending"}};
  pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] = Json::parse(
      R"({"nodeSelectorTerms": [{"matchExpressions": [{"key": "cudagate.io/sm", "operator": "NotIn", "values": ["80", "90"]}]}]})");
  std::erase_if(nodes.get_ref<Json::array_t&>(),
                [](const Json& node) { return StringAt(node, "metadata", "name") != "a100-0"; });
  for (const Strings& command : {Strings{"audit"}, Strings{"explain", "steered"}}) {
    const Output output = Ask(command);
    EXPECT_EQ(output.status, 1);
    EXPECT_THAT(output.text, HasSubstr("no-kernel-image (fails)"));
    EXPECT_THAT(output.text, Not(HasSubstr("no GPU node matches")));
  }
}

TEST_F(ClusterTest, AuditTellsApartPodsOfOneOwnerThatGetOtherVerdicts) {
  for (const char* name : {"plain", "mounted"}) {
    AddPod(name, "a100-0", manifest)["metadata"]["ownerReferences"][0] = {
        {"kind", "RayCluster"}, {"name", "ray"}, {"uid", "1"}, {"controller", true}};
  }
  pods.front()["spec"]["containers"][0]["volumeMounts"][0]["mountPath"] = "/opt/conda";
  EXPECT_THAT(Ask({"audit"}).text, HasSubstr("fails 1, warns 1\n"));
}

TEST_F(ClusterTest, WithoutTheRegistryAnIndexOrATagIsFoundAmongTheStoredProfiles) {
  const std::string index = "sha256:" + std::string(64, 'e');
  const auto store = [&](char digit, const Json& image, const std::string& top, const char* day) {
    const Json profile =
        Json::parse(Cudagate({"inspect", registry.Image() + "@" + StringAt(image, "digest"), "-o", "json"}).text);
    const Json annotations = {{"cudagate.io/last-reference", registry.Host() + "/team/app:private"},
                              {"cudagate.io/last-digest", top},
                              {"cudagate.io/last-used", absl::StrCat(day, "T00:00:00Z")}};
    cuda_images.push_back({{"metadata", {{"name", "sha256-" + std::string(64, digit)}, {"annotations", annotations}}},
                           {"profile", profile}});
  };
  AddPod("idle", "a100-0", {{"digest", index}});
  EXPECT_EQ(Ask({"audit"}).status, 3);
  store('1', cpu, index, "2025-01-01");
  store('2', ampere, "sha256:" + std::string(64, 'f'), "2025-02-01");
  const Output audit = Ask({"audit"});
  EXPECT_THAT(audit.text, ::testing::AllOf(HasSubstr("cpu-only-build"), Not(HasSubstr("cannot read"))));

  const Output tag = Ask({"check", registry.Host() + "/team/app:private", "-n", "default"});
  EXPECT_EQ(tag.status, 0);
  EXPECT_THAT(tag.text, ContainsRegex("main +runs +runs\n"));
  EXPECT_THAT(tag.text,
              HasSubstr("The verdict is on sha256:ffffffffffff, which the tag named in the cluster on 2025-02-01"));
  EXPECT_EQ(Ask({"check", registry.Host() + "/team/app:other", "-n", "default"}).status, 3);
}

TEST_F(ClusterTest, ExplainShowsWhereAMisplacedPodCouldRun) {
  AddPod("misplaced", "a100-0", manifest)["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] = 1;
  const Output output = Ask({"explain", "misplaced"});
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text, ::testing::StartsWith("Running on node a100-0\nContainer \"main\" exited with status 1\n"
                                                 "It could run on class sm70-r535-"));
  EXPECT_THAT(output.text, HasSubstr("node a100-0 has NVIDIA A100"));
  EXPECT_THAT(output.text, HasSubstr("fails. Under enforce it is kept off the nodes where it fails"));
}

TEST_F(ClusterTest, ExplainJudgesAHeldPodWithoutWaitingForTheInspector) {
  Json& pod = AddPod("held", "", manifest);
  pod["status"] = {{"phase", "Pending"}};
  pod["spec"]["schedulingGates"][0]["name"] = "cudagate.io/inspect";
  events = Json::parse(R"([
      {"type": "Warning", "reason": "CudaUnchecked", "message": "later", "lastTimestamp": "2025-01-02T00:00:00Z"},
      {"type": "Warning", "reason": "CudaUnchecked", "message": "sooner", "lastTimestamp": "2025-01-01T00:00:00Z"},
      {"type": "Normal", "reason": "Pulled", "message": "routine"}])");
  const Json report = Json::parse(Ask({"explain", "held", "-o", "json"}).text);
  EXPECT_THAT(AsStrings(report["state"]),
              ::testing::ElementsAre("Pending", HasSubstr("Held by cudagate"), "Event: CudaUnchecked: later"));
  EXPECT_EQ(report["workloads"][0]["admission"], "steered");
}

TEST_F(ClusterTest, ANewGpuBringsADriverThatKnowsIt) {
  AddPod("cubins", "a100-0", ampere);
  AddPod("ptx", "a100-0", with_ptx);
  const Output output = Ask({"plan", "--gpu", "B200"});
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text, HasSubstr("NVIDIA B200, driver 570.26\n"));
  EXPECT_THAT(output.text, ContainsRegex("breaks +default +pod/cubins +sm80-[^ ]+ +1 +0 +no-kernel-image\n"));
  EXPECT_THAT(output.text, ContainsRegex("warns +default +pod/ptx +sm80-[^ ]+ +1 +2 +ptx-jit\n"));
}

TEST_F(ClusterTest, PlanSeesDroppedGpusAndSelectorsThatStopMatching) {
  nodes.erase(2);
  AddPod("anywhere", "v100-0", ampere);
  EXPECT_EQ(Ask({"plan", "--driver", "580"}).status, 0);
  const Output dropped = Ask({"plan", "--driver", "590.44.01"});
  EXPECT_EQ(dropped.status, 1);
  EXPECT_THAT(dropped.text, ContainsRegex("breaks +default +pod/anywhere +sm70-[^ ]+ +1 +1 +-\n"));
  EXPECT_THAT(dropped.text, HasSubstr("the last driver branch for Tesla V100-SXM2-16GB is 580"));

  AddPod("pinned", "a100-0", ampere)["spec"]["nodeSelector"]["cudagate.io/cuda-version"] = "12.2";
  EXPECT_THAT(Ask({"plan", "--driver", "580"}).text, HasSubstr("does not match the nodes' new labels"));
  EXPECT_EQ(Ask({"plan"}).status, 2);
  EXPECT_EQ(Ask({"plan", "--driver", "13.0"}).status, 2);
}

TEST_F(ClusterTest, SavedNodesHoldThePolicyAndNothingPrivate) {
  AddPod("any", "a100-0", ampere);
  webhook["args"] = {"--namespace=gate", "--fleet=auto", "--credential-provider=sesame", "--exempt-image=a/*"};
  nodes[0]["metadata"]["annotations"]["example.com/account"] = "sesame";
  nodes.push_back({{"metadata", {{"name", "sesame"}, {"labels", {{"karpenter.sh/nodepool", "cpus"}}}}}});
  const std::string saved = Ask({"nodes", "-o", "json"}).text;
  EXPECT_EQ(Json::parse(saved)["policy"], Json({"--namespace=gate", "--exempt-image=a/*", "--fleet=elastic"}));
  EXPECT_THAT(saved, Not(HasSubstr("sesame")));
}

TEST_F(ClusterTest, WithoutAGpuAnImageIsJudgedOnTheCluster) {
  if (Cudagate({"probe"}).status == 0) GTEST_SKIP() << "this machine has a GPU";
  AddPod("any", "a100-0", ampere);
  EXPECT_THAT(Ask({"check", registry.Image()}).text, ContainsRegex("main +runs +fails\n"));
}

}  // namespace
}  // namespace cudagate::testing

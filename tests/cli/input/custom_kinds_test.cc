// `check -f` on kinds that ask for a GPU outside any pod template.
#include "absl/strings/str_replace.h"
#include "tests/cli/saved_fleet.h"

namespace cudagate::testing {
namespace {

class CustomKindsTest : public SavedFleetTest {
 protected:
  CustomKindsTest() { AddNodes("A100", "535.104.05"); }

  static std::string Object(const std::string& kind, const std::string& spec, const std::string& name = "x") {
    return absl::StrCat("---\n{apiVersion: operator.k8s.io/v1, kind: ", kind, ", metadata: {name: ", name,
                        "}, spec: ", spec, "}\n");
  }

  // "KIND PART VERDICT" for each workload, and then why it is unknown. OLD fails on the fleet, and NEW runs.
  Strings Answers(const std::string& text) const {
    const std::string file =
        scratch.Write("file.yaml", absl::StrReplaceAll(text, {{"OLD", "'" + volta_image + "'"},
                                                              {"NEW", "'" + hopper_image + "'"},
                                                              {"HOST", registry.Host()},
                                                              {"GPU", "{limits: {nvidia.com/gpu: 1}}"}}));
    const Json report = Json::parse(OnFleet({"check", "-f", file, "-o", "json"}).text);
    Strings answers;
    for (const Json& workload : report["workloads"]) {
      Strings words = {workload["kind"], workload["template"], workload["verdict"]};
      std::ranges::copy(AsStrings(workload["unknowns"]), std::back_inserter(words));
      std::erase(words, "");
      answers.push_back(absl::StrJoin(words, " "));
    }
    return answers;
  }
};

TEST_F(CustomKindsTest, TheNearestImageIsJudged) {
  for (const auto& [spec, answer] : std::vector<std::pair<std::string, std::string>>{
           {"{templates: [{name: step, script: {image: OLD, command: [python], resources: GPU}}]}",
            "templates.step.script fails"},
           {"{image: OLD, executor: {gpu: {name: nvidia.com/gpu, quantity: 1}}}", "executor fails"},
           {"{image: OLD, executor: {image: NEW, gpu: {name: nvidia.com/gpu, quantity: 1}}}", "executor runs"},
           {"{image: {repository: 'HOST/team/app', tag: 1}, resources: GPU}", "fails"},
           {"{image: {registry: 'HOST', repository: team/app, tag: 1}, resources: GPU}", "fails"},
           {"{image: 'HOST/team/app', tag: 1, num_gpus: 2}", "fails"},
           {"{trainer: {image: OLD, resourcesPerNode: {limits: {nvidia.com/gpu: 8}, requests: {nvidia.com/gpu: 8}}}}",
            "trainer fails"},
           {"{web: {image: NEW}, worker: {resources: {limits: {gpu: '1'}}, extra: {mainContainer: {image: OLD}}}}",
            "worker fails"},
           {"{gpus: 2, template: {spec: {initContainers: [{image: NEW}], containers: [{image: OLD}]}}}", "fails"},
           {"{containers: [{name: proxy, image: NEW}], model: {image: OLD, resources: GPU}}", "model fails"},
           {"{image: OLD, resources: {limits: {nvidia.com/gpumem: 3000}}}", "fails"}})
    EXPECT_EQ(Answers(Object("Any", spec)), Strings{"Any " + answer}) << spec;
}

TEST_F(CustomKindsTest, WhatIsSaidOfItsPodCounts) {
  AddNodes("V100", "535.104.05");
  const auto with = [&](const std::string& fields) {
    return Answers(Object("Any", "{nodeSelector: {pool: A100}, job: {image: OLD, resources: GPU, " + fields + "}}"));
  };
  EXPECT_EQ(with("replicas: 1"), Strings{"Any job fails"});
  EXPECT_EQ(with("nodeSelector: {pool: V100}"), Strings{"Any job runs"});
  EXPECT_EQ(with("command: 'pip install -U torch && python train.py'"), Strings{"Any job warns"});
  EXPECT_EQ(with("annotations: {cudagate.io/mode: warn}"), Strings{"Any job warns"});
}

TEST_F(CustomKindsTest, AnImageMayComeFromAnObjectThatItRefersTo) {
  const std::string runtime = Object("ServingRuntime", "{containers: [{name: main, image: OLD}]}", "shared");
  for (const char* reference : {"runtime: shared", "runtimeRef: {name: shared}"}) {
    EXPECT_EQ(Answers(runtime + Object("Model", absl::StrCat("{model: {", reference, ", resources: GPU}}"))),
              (Strings{"ServingRuntime fails", "Model model fails"}));
  }
  EXPECT_THAT(Answers(runtime + Object("Model", "{model: {bucket: shared, resources: GPU}}")),
              ::testing::ElementsAre(HasSubstr("Model model unknown")));
}

TEST_F(CustomKindsTest, WithoutAnImageItIsUnknownAndSaysWhy) {
  for (const char* spec : {"{model: {runtime: absent, resources: GPU}}", "{template: {containers: [{resources: GPU}]}}",
                           "{proxy: {image: NEW}, resources: GPU}", "{size: {nvidia.com/gpu: 1}}",
                           "{image: NEW, job: {image: {repository: 'HOST/team/app'}, resources: GPU}}"}) {
    EXPECT_THAT(Answers(Object("Any", spec)), ::testing::ElementsAre(ContainsRegex("unknown .* the object names none")))
        << spec;
  }
  EXPECT_THAT(Answers(Object("Any", "{podSpecPatch: 'resources: GPU', container: {image: OLD}}")),
              ::testing::ElementsAre(ContainsRegex("unknown .* in the text of \"podSpecPatch\"")));
}

TEST_F(CustomKindsTest, NamingAGpuIsNotAskingForOne) {
  for (const std::string& object :
       {Object("Any", "{image: OLD, resources: {limits: {nvidia.com/gpu: 0}}, gpus: 0, gpu: {enabled: false}}"),
        Object("Any", "{image: OLD, gpu: {name: amd.com/gpu, quantity: 1}}"),
        Object(
            "Any",
            "{image: OLD, nodeSelector: {nvidia.com/gpu: 'true', gpu: 'true'}, tolerations: [{key: nvidia.com/gpu}]}"),
        Object("ClusterQueue", "{resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}"),
        Object("NodePool", "{limits: {nvidia.com/gpu: 100}}"),
        std::string("{apiVersion: v1, kind: LimitRange, spec: {limits: [{max: {nvidia.com/gpu: 1}}]}}")})
    EXPECT_EQ(Answers(object), Strings()) << object;
  EXPECT_EQ(Answers(Object("Gang",
                           "{minResources: {nvidia.com/gpu: 2}, params: {num-gpus: 1}, "
                           "template: {spec: {containers: [{image: NEW, resources: GPU}]}}}")),
            Strings{"Gang runs"});
}

}  // namespace
}  // namespace cudagate::testing

// A fleet made by hand, one image, and the decisions on pods that run it.
#pragma once

#include "base/proto_json.h"
#include "compat/facts/drivers.h"
#include "compat/inputs/labels.h"
#include "tests/compat/verdicts.h"
#include "webhook/admission.h"

namespace cudagate::testing {

class DecisionTest : public ::testing::Test {
 protected:
  // `more` is a merge patch.
  void AddNode(const std::string& name, const char* description, const char* more = "{}") {
    Json node = {{"metadata", {{"name", name}, {"labels", {{"name", name}}}}},
                 {"status", {{"capacity", {{"nvidia.com/gpu", "8"}}}}}};
    if (description != nullptr) {
      NodeProfile profile = ProfileOf(description);
      profile.set_cuda_version(compat::CudaOfDriver(compat::V(profile.driver_version())).value().ToString());
      node["metadata"]["annotations"][compat::kProfileAnnotation] = ToStoredJson(profile);
      node["metadata"]["labels"].update(compat::NodeLabels(profile));
    }
    node.merge_patch(Json::parse(more));
    labels[name] = AsStringMap(node["metadata"]["labels"]);
    fleet->Update(node);
  }

  // Starts a new fleet, without nodes.
  void AddPool(const char* json) {
    ASSERT_TRUE(settings.AddPool(json).ok());
    fleet.emplace(settings);
  }

  static Json PodWith(const char* more) {
    Json pod = Json::parse(
        R"({"spec": {"containers": [{"name": "train", "resources": {"limits": {"nvidia.com/gpu": "1"}}}]}})");
    pod.merge_patch(Json::parse(more));
    return pod;
  }

  webhook::Decision DecideOn(const Json& object, compat::Mode mode = compat::Mode::kEnforce) const {
    const webhook::Pod pod = webhook::Pod::Parse(object, "team", settings);
    webhook::JudgeCache cache(10, absl::Minutes(1));
    const webhook::ImageStates images(pod.containers.size(), {.variants = compat::ImageVariants::Of(image)});
    return webhook::Decide(pod, mode, webhook::PodJudge(pod, images, cache), *fleet, now);
  }

  bool Denied(const char* more = "{}") const { return DecideOn(PodWith(more)).Denies(); }

  Json Steered(const Json& pod) const { return pod.patch(webhook::CreationPatch(pod, DecideOn(pod).steering, false)); }

  Strings NodesFor(const Json& pod) const {
    Strings names;
    for (const auto& [name, node_labels] : labels) {
      if (kube::Placement::OfPodSpec(pod["spec"]).Selects(name, node_labels)) names.push_back(name);
    }
    return names;
  }

  webhook::Settings settings;
  std::optional<webhook::Fleet> fleet{settings};
  std::map<std::string, StringMap> labels;
  ImagePointer image = ImageOf({With(VoltaTorch())});
  absl::Time now = absl::FromUnixSeconds(1'000'000);
};

}  // namespace cudagate::testing

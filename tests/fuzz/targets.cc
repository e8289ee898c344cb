#include "tests/fuzz/targets.h"

#include <stdexcept>

#include "base/proto_json.h"
#include "compat/inputs/requests.h"
#include "compat/inputs/requirement.h"
#include "image/formats/file_facts.h"
#include "image/source/reference.h"
#include "tests/compat/verdicts.h"
#include "webhook/admission.h"
#include "cluster/claims.h"
#include "policy/fingerprint.h"

namespace cudagate::testing {
namespace {

void Require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

template <typename Scanner>
void FeedInPieces(Scanner& scanner, string_view bytes, size_t piece) {
  for (size_t at = 0; at < bytes.size(); at += piece) scanner.Feed(bytes.substr(at, piece));
}

void FuzzElf(const std::string& input) {
  static image::Excerpts scratch;
  // Each name has rules of its own.
  for (const char* path : {"/lib/libcudnn.so.8", "/lib/libcuda.so.1"}) {
    const auto facts_in = [&](size_t piece) {
      image::FileScanner scanner(path, input.size(), scratch);
      FeedInPieces(scanner, input, piece);
      const auto facts = scanner.Finish();
      return facts && facts->elf ? std::pair(facts->Weight() > 0, facts->elf->binary.ByteSizeLong())
                                 : std::pair(false, size_t{0});
    };
    Require(facts_in(input.size()) == facts_in(1021), "the facts do not depend on how the bytes arrive");
  }
}

Strings ElfSeeds() {
  return {Elf{.soname = "libcudnn.so.8",
              .needed = {"libcudnn_ops_infer.so.8"},
              .runpath = "$ORIGIN",
              .fatbins = {Fatbin("sm_70 compute_70")},
              .exports = {"cudnnCreate"},
              .imports = {"cudnnOps"},
              .rodata = "libcudnn_cnn_infer.so.8"}
              .Link(),
          Elf{.soname = "libcuda.so.1",
              .compat_note = R"({"format": 1, "CUDA version": "12.4", "driver": [535], "device": [2]})"}
              .Link(),
          Elf{.rpath = "/lib"}.Link()};
}

void FuzzFatbin(const std::string& input) {
  const auto code_in = [&](size_t piece) {
    image::FatbinScanner scanner(input.size());
    FeedInPieces(scanner, input, piece);
    return scanner.Summarize([](uint64_t /*offset*/) { return true; }).SerializeAsString();
  };
  Require(code_in(input.size()) == code_in(13), "the targets do not depend on how the bytes arrive");
}

Strings FatbinSeeds() { return {Fatbin("sm_70 sm_90a compute_90") + Fatbin("sm_100f sm_120", "13.0", true)}; }

void FuzzReference(const std::string& input) {
  const absl::StatusOr<image::Reference> reference = image::Reference::Parse(input);
  if (!reference.ok()) return;
  const std::string text = reference->ToString();
  Require(!ContainsAny(text, {"?", "#", "\\", "%", " ", "/../"}) && Printable(text) == text, "it is safe in a URL");
  const absl::StatusOr<image::Reference> again = image::Reference::Parse(text);
  Require(text.size() > 512 || (again.ok() && again->ToString() == text), "its full form reads as itself");
}

Strings ReferenceSeeds() { return {"ubuntu", "[::1]:5000/a/b:1", "example.com/a@" + image::Digest::Of("").ToString()}; }

void FuzzConstraint(const std::string& input) {
  const compat::PodRequests requests = compat::ParseRequests({{"cudagate.io/cuda", input},
                                                              {"cudagate.io/driver", input},
                                                              {"cudagate.io/compute-capability", input},
                                                              {"cudagate.io/torch", input},
                                                              {"cudagate.io/" + input, "1"}},
                                                             {"train"});
  for (const Strings& messages : {requests.errors, requests.warnings}) {
    for (const std::string& message : messages) Require(Printable(message) == message, "a message is one clean line");
  }
  const std::optional<compat::Constraint> constraint = compat::Constraint::Parse(input);
  if (!constraint) return;
  const std::optional<compat::Constraint> again = compat::Constraint::Parse(constraint->ToString());
  for (const compat::Version& edge : constraint->Edges()) {
    Require(!again || again->Allows(edge) == constraint->Allows(edge), "it prints as what it means");
  }
}

Strings ConstraintSeeds() {
  return {"12.4", ">=12.2,<13", "!=535.104.05", "12.x", "sm_80", "2.3.0+cu121", "cuda.train"};
}

void FuzzRequirement(const std::string& input) {
  const compat::Host host{.driver = {535, 104}, .cuda = {12, 2}, .capability = {8, 0}};
  static_cast<void>(compat::Requirement("NVIDIA_REQUIRE_CUDA", input).MetBy(host));
  Require(compat::Requirement("NVIDIA_REQUIRE_CUDA", "cuda>=12.0 " + input).MetBy(host),
          "one alternative that holds suffices");
}

Strings RequirementSeeds() { return {"cuda>=12.4 brand=tesla,driver>=470,driver<471", "arch!=8.0,cuda=11"}; }

// All that the webhook does with a pod once its image is known.
void FuzzReview(const std::string& input) {
  static const webhook::Settings kSettings;
  static const webhook::ImageState kImage{.variants = compat::ImageVariants::Of(ImageOf({With(AmpereTorch())}))};
  static const webhook::Fleet& fleet = *[] {
    auto* made = new webhook::Fleet(kSettings);
    for (const char* node : {"A100 535.104 legacy", "H100 535.104 cdi"}) {
      made->Update(
          {{"metadata",
            {{"name", node}, {"annotations", {{compat::kProfileAnnotation, ToStoredJson(ProfileOf(node))}}}}}});
    }
    return made;
  }();
  const auto answer = [](const webhook::Review& review) {
    const Json& object = review.object.contains("kind") ? webhook::TemplateOf(review.object) : review.object;
    const auto brings_gpu = [](const Json& claim, const std::string& request) {
      return webhook::SourceBringsGpu(claim, request, {"gpu"});
    };
    const webhook::Pod pod = webhook::Pod::Parse(object, review.name_space, kSettings, brings_gpu);
    Require(!webhook::FingerprintOf(pod).empty(), "a pod has a fingerprint");
    webhook::JudgeCache judges(1, absl::Minutes(1));
    const webhook::PodJudge judge(pod, webhook::ImageStates(pod.containers.size(), kImage), judges);
    const webhook::Decision decision = webhook::Decide(pod, compat::Mode::kEnforce, judge, fleet, absl::Now());
    Require(Printable(decision.denial) == decision.denial && decision.denial.size() <= compat::kLongestLine,
            "a denial is one short line");
    return webhook::Answer{decision.denial, decision.warnings, webhook::CreationPatch(object, decision.steering, true)};
  };
  const serve::Response response = webhook::ServeReview(input, answer);
  Require(response.code == 400 || ParseJson(response.body).ok(), "the answer is JSON");
}

Strings ReviewSeeds() {
  const std::string pod =
      R"json({"metadata": {"name": "a", "annotations": {"cudagate.io/cuda": "12.2", "cudagate.io/mode.b": "warn"},
      "ownerReferences": [{"kind": "Job", "controller": true}]},
    "spec": {"nodeSelector": {}, "tolerations": [{"operator": "Exists"}], "schedulingGates": [{"name": "a"}],
      "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["1"]}]}]}}},
      "resourceClaims": [{"name": "c"}], "imagePullSecrets": [{"name": "s"}],
      "containers": [{"name": "a", "command": ["sh", "-c", "env A=$(B) python -m x | tee"], "workingDir": "/a/..",
        "env": [{"name": "LD_LIBRARY_PATH", "value": "$ORIGIN:/a"}], "volumeMounts": [{"mountPath": "/opt"}],
        "securityContext": {"runAsUser": 1}, "resources": {"limits": {"nvidia.com/gpu": "1"}, "claims": [{"name": "c"}]}}]}})json";
  const std::string head = R"({"request": {"uid": "1", "namespace": "n", "dryRun": false, "object": )";
  // It fails on most hypothetical nodes, so that each is tried at every plausible value.
  const char* bare =
      R"({"metadata": {"annotations": {"cudagate.io/cuda": "11.2"}}, "spec": {"containers": [{"name": "a"}]}})";
  return {absl::StrCat(head, pod, "}}"), absl::StrCat(head, bare, "}}"),
          absl::StrCat(head, R"({"kind": "Job", "spec": {"template": )", pod, "}}}}")};
}

}  // namespace

const std::map<std::string, FuzzTarget>& FuzzTargets() {
  static const std::map<std::string, FuzzTarget> kTargets = {
      {"elf", {FuzzElf, ElfSeeds}},
      {"fatbin", {FuzzFatbin, FatbinSeeds}},
      {"reference", {FuzzReference, ReferenceSeeds}},
      {"constraint", {FuzzConstraint, ConstraintSeeds}},
      {"requirement", {FuzzRequirement, RequirementSeeds}},
      {"review", {FuzzReview, ReviewSeeds}},
  };
  return kTargets;
}

}  // namespace cudagate::testing

// What the judge's tests share: stock builds, and a verdict in one comparable line.
#pragma once

#include <gmock/gmock.h>

#include <set>

#include "compat/verdict/explain.h"
#include "tests/support/layers.h"

namespace cudagate::testing {

using compat::Container;
using compat::Node;
using ImagePointer = std::shared_ptr<const compat::Image>;

inline constexpr char kPlainDriverOnPath[] = "LD_LIBRARY_PATH=/usr/local/nvidia/lib64";

inline Torch VoltaTorch() { return {"1.6.0+cu101", "10.1", "sm_37 sm_50 sm_60 sm_70 sm_75"}; }
inline Torch AmpereTorch() { return {"1.13.1+cu117", "11.7", "sm_37 sm_50 sm_60 sm_70 sm_75 sm_80 sm_86"}; }
inline Torch HopperTorch() { return {"2.3.1+cu121", "12.1", "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"}; }
inline Torch CpuTorch() { return {"2.6.0+cpu"}; }
inline Layer With(const Torch& torch) { return Layer().Python().Install(torch); }

inline std::string InSite(string_view path) { return absl::StrCat(kSite, "/", path); }

inline Layer Requiring(const std::string& name, const Strings& requirements, const std::string& version = "1.0") {
  std::string metadata = absl::StrCat("Name: ", name, "\n");
  for (const std::string& requirement : requirements) absl::StrAppend(&metadata, "Requires-Dist: ", requirement, "\n");
  return Layer()
      .File(InSite(absl::StrCat(name, "-", version, ".dist-info/METADATA")), metadata)
      .File(InSite(name + "/__init__.py"), "");
}

inline Container Running(const std::string& python_code) { return {.command = {"python", "-c", python_code}}; }

// "GPU DRIVER [RUNTIME [TOOLKIT]]". What is left out is unknown.
inline NodeProfile ProfileOf(string_view description) {
  Strings words = absl::StrSplit(description, ' ');
  words.resize(4);
  NodeProfile profile;
  profile.set_format_version(compat::kNodeFormatVersion);
  *profile.add_gpus() = compat::ParseGpu(words[0]).value();
  profile.set_driver_version(words[1]);
  profile.set_runtime(words[2]);
  profile.set_toolkit_version(words[3]);
  profile.set_architecture("amd64");
  return profile;
}

inline Node NodeOf(string_view description) { return Node::FromProfile(ProfileOf(description)); }

// A null image is one that could not be read.
inline Verdict VerdictOn(const ImagePointer& image, const Node& node, const Container& container = {}) {
  const compat::Judge judge(image ? compat::ImageVariants::Of(image) : compat::ImageVariants(), container);
  return compat::Explain(judge, {{node, 1, "the node"}});
}

// "runs", "warns: code code", "likely: code" or "fails: code". Only the gravest findings are listed.
inline std::string Summary(const Verdict& verdict) {
  const std::string outcome = verdict.likely_fails() ? "likely" : verdict.verdict();
  std::set<std::string> codes;
  for (const Finding& finding : verdict.findings()) {
    if (outcome == "unknown" || outcome == (finding.likely() ? "likely" : finding.severity()))
      codes.insert(finding.code());
  }
  return absl::StrCat(outcome, codes.empty() ? "" : ": ", absl::StrJoin(codes, " "));
}

inline std::string Judged(const ImagePointer& image, string_view node, const Container& container = {}) {
  return Summary(VerdictOn(image, NodeOf(node), container));
}

inline Container Annotated(const std::string& name, const std::string& value, Container container = {}) {
  container.requests = compat::ParseRequests({{"cudagate.io/" + name, value}}, {}).pod_wide;
  return container;
}

}  // namespace cudagate::testing

#include "cli/input/pod_parser.h"

#include "base/status.h"
#include "cli/report/output.h"

namespace cudagate::cli {

PodParser::PodParser(const policy::Settings& settings, const std::optional<kube::Client>& client)
    : settings_(settings) {
  const auto complain = [](const std::string& path, const absl::Status& error) {
    Complain(Within("cannot read " + path, error));
  };
  if (client) in_cluster_.emplace(*client, settings, complain);
}

void PodParser::LearnClaim(const Json& object, const std::string& name_space) {
  const std::string& kind = StringAt(object, "kind");
  if (absl::StartsWith(kind, "ResourceClaim"))
    in_files_[{NamespaceOf(object, name_space), kind, StringAt(object, "metadata", "name")}] = object;
}

policy::Pod PodParser::Parse(const Json& pod, const std::string& name_space) {
  const auto brings_gpu = [&](const Json& claim, const std::string& request) {
    const auto [kind, name] = cluster::SourceOfClaim(claim);
    if (const auto source = in_files_.find({name_space, kind, name}); source != in_files_.end())
      return cluster::SourceBringsGpu(source->second, request, settings_.gpu_device_classes);
    return in_cluster_ && in_cluster_->BringsGpu(name_space, claim, request, absl::InfiniteFuture());
  };
  return policy::Pod::Parse(pod, name_space, settings_, brings_gpu);
}

const std::string& NamespaceOf(const Json& object, const std::string& usual) {
  const std::string& own = StringAt(object, "metadata", "namespace");
  return own.empty() ? usual : own;
}

}  // namespace cudagate::cli

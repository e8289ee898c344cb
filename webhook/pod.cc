#include "webhook/pod.h"

#include "base/paths.h"
#include "base/sha256.h"

namespace cudagate::webhook {
namespace {

bool RequestsGpu(const Json& container, const Settings& settings) {
  for (const char* section : {"limits", "requests"}) {
    // The API server has put quantities in their canonical form.
    for (const auto& [resource, quantity] : AsStringMap(At(container, "resources", section))) {
      if (settings.IsGpuResource(resource) && quantity != "0") return true;
    }
  }
  return false;
}

compat::Container SpecOf(const Json& container, const Json& pod_spec) {
  compat::Container spec{.name = StringAt(container, "name"),
                         .command = AsStrings(At(container, "command")),
                         .args = AsStrings(At(container, "args")),
                         .env_from = !ArrayAt(container, "envFrom").empty(),
                         .working_dir = StringAt(container, "workingDir")};
  for (const Json& variable : ArrayAt(container, "env")) {
    const bool literal = At(variable, "valueFrom").is_null();
    spec.env.push_back(
        {StringAt(variable, "name"), literal ? std::optional(StringAt(variable, "value")) : std::nullopt});
  }
  for (const Json& mount : ArrayAt(container, "volumeMounts")) {
    // Tokens and shared memory hold no code.
    std::string path = CleanPath(StringAt(mount, "mountPath"));
    if (!IsWithin(path, "/var/run/secrets") && !IsWithin(path, "/dev")) spec.mounts.push_back(std::move(path));
  }
  for (const Json* level : {&pod_spec, &container}) {
    if (const Json& user = At(*level, "securityContext", "runAsUser"); user.is_number())
      spec.run_as_user = AsInteger(user);
  }
  return spec;
}

std::string Fingerprint(const Json& container, const compat::Container& spec, const StringMap& annotations) {
  return Sha256Of(Dump({spec.name, spec.command, spec.args, At(container, "env"), spec.env_from, spec.working_dir,
                        spec.mounts, spec.run_as_user.value_or(-1), annotations}));
}

void AddContainers(const Json& object, const Settings& settings, Pod& pod) {
  const Json& pod_spec = At(object, "spec");
  std::vector<const Json*> containers;
  Strings names;
  for (const char* section : {"initContainers", "containers"}) {
    for (const Json& container : ArrayAt(pod_spec, section)) {
      containers.push_back(&container);
      names.push_back(StringAt(container, "name"));
    }
  }
  StringMap annotations = AsStringMap(At(object, "metadata", "annotations"));
  std::erase_if(annotations, [](const auto& entry) { return !absl::StartsWith(entry.first, "cudagate"); });
  compat::PodRequests requests = compat::ParseRequests(annotations, names);
  pod.mode = requests.pod_wide.mode;
  pod.annotation_errors = requests.errors;
  pod.annotation_warnings = requests.warnings;
  const bool any_resource =
      std::ranges::any_of(containers, [&](const Json* one) { return RequestsGpu(*one, settings); });
  pod.any_container_suffices = !any_resource && requests.pod_wide.ConstrainNode();
  for (const Json* container : containers) {
    compat::Container spec = SpecOf(*container, pod_spec);
    spec.requests = requests.by_container[spec.name];
    const bool named = std::ranges::any_of(
        annotations, [&](const auto& entry) { return absl::EndsWith(entry.first, "." + spec.name); });
    const bool by_annotation = spec.requests.ConstrainNode() && (named || !any_resource);
    if ((!RequestsGpu(*container, settings) && !by_annotation) || spec.requests.mode == compat::Mode::kOff) continue;
    pod.needs_profiled_node |= spec.requests.ConstrainNode();
    std::string fingerprint = Fingerprint(*container, spec, annotations);
    pod.containers.push_back({StringAt(*container, "image"), StringAt(*container, "imagePullPolicy") == "Never",
                              std::move(spec), std::move(fingerprint)});
  }
}

}  // namespace

Pod Pod::Parse(const Json& object, const std::string& name_space, const Settings& settings) {
  const Json& metadata = At(object, "metadata");
  const Json& spec = At(object, "spec");
  const std::string& name = StringAt(metadata, "name");
  Pod pod{.ref = {"v1", "Pod", name_space, name.empty() ? StringAt(metadata, "generateName") : name,
                  StringAt(metadata, "uid")},
          .resource_version = StringAt(metadata, "resourceVersion"),
          .created = kube::TimeOf(At(metadata, "creationTimestamp")),
          .owner = kube::ControllerOf(object, name_space),
          .node_name = StringAt(spec, "nodeName"),
          .placement = kube::Placement::OfPodSpec(spec),
          .required_terms = AsArray(kube::RequiredTerms(spec))};
  pod.tied_to_its_node = (pod.owner && pod.owner->kind == "DaemonSet") ||
                         At(metadata, "annotations").contains("kubernetes.io/config.mirror");
  for (const Json& gate : ArrayAt(spec, "schedulingGates")) pod.gates.push_back(StringAt(gate, "name"));
  for (const Json& secret : ArrayAt(spec, "imagePullSecrets")) {
    if (!StringAt(secret, "name").empty()) pod.pull_secrets.push_back(StringAt(secret, "name"));
  }
  AddContainers(object, settings, pod);
  return pod;
}

}  // namespace cudagate::webhook

#include "cli/input/subject.h"

#include "cli/input/documents.h"
#include "policy/misplaced.h"
#include "policy/sharing.h"

namespace cudagate::cli {
namespace {

struct FoundPod {
  Json metadata;
  Json spec;
  Strings path;
};

// Whatever the kind, a pod's spec is the mapping that has a list of containers.
void FindPods(const Json& value, const Json& metadata, Strings& path, std::vector<FoundPod>& found) {
  const Json& containers = At(value, "containers");
  // One container without its dash is found too, to be reported.
  if (std::ranges::any_of(AsArray(containers), &Json::is_object) || At(containers, "image").is_string()) {
    found.push_back({metadata.is_object() ? metadata : Json::object(), value, path});
    return;
  }
  if (!value.is_structured()) return;
  for (const auto& [key, inner] : value.items()) {
    if (key == "metadata" || key == "status") continue;
    std::string step = key;
    for (const char* label : {"name", "groupName"}) {
      if (value.is_array() && !StringAt(inner, label).empty()) step = StringAt(inner, label);
    }
    path.push_back(step);
    FindPods(inner, At(value, "metadata"), path, found);
    path.pop_back();
  }
}

absl::Status CheckLists(const Json& mapping, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (!At(mapping, key).is_null() && !At(mapping, key).is_array())
      return absl::InvalidArgumentError(absl::StrCat(Quoted(key), " must be a list"));
  }
  return absl::OkStatus();
}

void RestoreUserId(Json& spec_or_container) {
  if (int64_t user = 0; absl::SimpleAtoi(StringAt(spec_or_container, "securityContext", "runAsUser"), &user))
    spec_or_container["securityContext"]["runAsUser"] = user;
}

// Not what is no number, such as ${GPUS}: that pod is to be judged.
bool IsZero(string_view quantity) {
  const string_view number = quantity.substr(0, quantity.find_first_not_of("+-.0123456789"));
  return quantity.empty() || (!number.empty() && number.find_first_of("123456789") == string_view::npos);
}

// Admission tells only zero from the rest, and expects it as "0".
void NormaliseGpus(Json& container, const policy::Settings& settings, Json& tolerations) {
  if (policy::AsksHamiForGpu(container)) container["resources"]["limits"][policy::kSharedResource] = "1";
  for (const char* section : {"limits", "requests"}) {
    const Json quantities = At(container, "resources", section);
    for (const auto& [resource, value] : quantities.items()) {
      if (!quantities.is_object() || !settings.IsGpuResource(resource)) continue;
      // The API server keeps a custom resource's numbers as they came.
      const std::string quantity = value.is_number() ? Dump(value) : AsString(value);
      if (IsZero(quantity)) {
        container["resources"][section][resource] = "0";
      } else {  // As the ExtendedResourceToleration admission plugin of managed clusters does.
        tolerations.push_back({{"key", resource}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
      }
    }
  }
}

absl::Status NormaliseSpec(Json& spec, const policy::Settings& settings) {
  RETURN_IF_ERROR(CheckLists(spec, {"containers", "initContainers", "tolerations"}));
  RestoreUserId(spec);
  for (const char* section : {"initContainers", "containers"}) {
    for (Json& container : spec[section]) {
      RETURN_IF_ERROR(CheckLists(container, {"command", "args", "env", "envFrom", "volumeMounts"}));
      RestoreUserId(container);
      NormaliseGpus(container, settings, spec["tolerations"]);
    }
  }
  return absl::OkStatus();
}

// Once for the object, on a template with GPUs if there is one.
void WarnOfOwnMetadata(const Json& object, const std::vector<FoundPod>& pods, std::vector<Subject>& subjects) {
  if (subjects.empty()) return;
  Json in_effect = Json::object();
  for (const FoundPod& pod : pods) {
    if (const Json& annotations = At(pod.metadata, "annotations"); annotations.is_object())
      in_effect.update(annotations);
  }
  const auto judged = std::ranges::find_if(subjects, &Subject::IsJudged);
  Subject& subject = judged == subjects.end() ? subjects.front() : *judged;
  policy::WarnOfMisplacedKeys(object, in_effect, subject.pod.annotation_warnings);
}

}  // namespace

absl::StatusOr<std::vector<Subject>> TemplatesIn(const Json& object, const std::string& name_space, PodParser& parser) {
  const Json& metadata = At(object, "metadata");
  const Subject whole{.kind = StringAt(object, "kind"),
                      .name = StringAt(metadata, metadata.contains("name") ? "name" : "generateName")};
  std::vector<FoundPod> found;
  Strings path;
  FindPods(object, Json(), path, found);
  // A slip in a key or its indentation must not pass for a workload that needs no GPU.
  if (found.empty() && IsOneOf(StringAt(object, "apiVersion"), {"v1", "apps/v1", "batch/v1"}) &&
      IsOneOf(whole.kind, {"Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"})) {
    Subject subject = whole;
    subject.pod = {.ref = {.name_space = NamespaceOf(object, name_space)},
                   .annotation_warnings = {"it has no list of \"containers\", so nothing in it was judged"}};
    return std::vector{subject};
  }
  std::vector<Subject> subjects;
  for (FoundPod& pod : found) {
    Subject subject = whole;
    std::erase_if(pod.path, [](const std::string& step) { return IsOneOf(step, {"spec", "template", "jobTemplate"}); });
    subject.part = absl::StrJoin(pod.path, ".");
    RETURN_IF_ERROR(Within(subject.Title(), NormaliseSpec(pod.spec, parser.settings())));
    const bool daemon =
        subject.kind == "DaemonSet" || std::ranges::any_of(ArrayAt(metadata, "ownerReferences"), [](const Json& owner) {
          return StringAt(owner, "kind") == "DaemonSet" && IsTrue(At(owner, "controller"));
        });
    subject.pod = parser.Parse({{"metadata", pod.metadata}, {"spec", pod.spec}}, NamespaceOf(object, name_space));
    subject.pod.tied_to_its_node |= daemon;
    subjects.push_back(std::move(subject));
  }
  WarnOfOwnMetadata(object, found, subjects);
  std::erase_if(subjects, [](const Subject& subject) { return !subject.IsJudged(); });
  return subjects;
}

Subject SubjectOfLivePod(const Json& pod, PodParser& parser) {
  Subject subject{.kind = "Pod",
                  .name = StringAt(pod, "metadata", "name"),
                  .pod = parser.Parse(pod, StringAt(pod, "metadata", "namespace"))};
  subject.pods_by_node[subject.pod.node_name] = 1;
  for (const char* section : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& status : ArrayAt(pod, "status", section)) {
      // Without a repository, the ID is the digest of the image's config, which no registry looks up.
      const string_view id = absl::StripPrefix(StringAt(status, "imageID"), "docker-pullable://");
      if (absl::StrContains(id, '@')) subject.running_images[StringAt(status, "name")] = std::string(id);
    }
  }
  return subject;
}

}  // namespace cudagate::cli

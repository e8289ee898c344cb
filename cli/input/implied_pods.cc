#include "cli/input/implied_pods.h"

#include <array>
#include <ranges>

#include "cli/input/loose_requests.h"

namespace cudagate::cli {
namespace {

const Json& ImageValueIn(const Json& mapping) { return At(mapping, mapping.contains("image") ? "image" : "imageName"); }

// It hides any image further out, even if its own cannot be made out.
bool HasImageKey(const Json& mapping) {
  const Json& image = ImageValueIn(mapping);
  return image.is_object() ? image.contains("repository") || image.contains("name") || image.contains("tag")
                           : !AsString(image).empty();
}

// As one string, or in the parts that Helm's charts have made usual.
std::string ImageNamedIn(const Json& mapping) {
  const Json& image = ImageValueIn(mapping);
  const Json& parts = image.is_object() ? image : mapping;
  std::string name =
      image.is_object() ? StringAt(image, image.contains("repository") ? "repository" : "name") : AsString(image);
  if (name.empty()) return name;
  const std::string& registry = StringAt(parts, image.is_object() ? "registry" : "repository");
  if (!registry.empty() && (image.is_object() || !absl::StrContains(name, '/')))
    name = absl::StrCat(registry, "/", name);
  if (name.find_first_of(":@", name.rfind('/') + 1) != std::string::npos) return name;
  if (!StringAt(parts, "digest").empty()) return absl::StrCat(name, "@", StringAt(parts, "digest"));
  const std::string tag = ScalarText(At(parts, parts.contains("tag") ? "tag" : "imageTag"));
  if (!tag.empty()) return absl::StrCat(name, ":", tag);
  // A tag that is left out of the parts is not `latest`, but a default that only the controller knows.
  return image.is_object() ? "" : name;
}

// The way to the container that is meant: the one of that name, or else the only one with an image. Empty if none.
Trail MainContainerIn(const Json& scope, const std::string& name) {
  std::vector<Trail> found;
  WalkMappings(scope, [&](const Trail& trail) {
    const std::string key = absl::AsciiStrToLower(trail.back().key);
    if (StartsWithAny(key, {"init", "sidecar"})) return false;
    if (absl::StrContains(key, "container") && !ImageNamedIn(*trail.back().mapping).empty()) found.push_back(trail);
    return true;
  });
  if (found.size() > 1)
    std::erase_if(found,
                  [&](const Trail& one) { return name.empty() || StringAt(*one.back().mapping, "name") != name; });
  return found.size() == 1 ? found.front() : Trail();
}

// As `runtime: NAME` and `runtimeRef: {name: NAME}` both refer to a ServingRuntime.
bool RefersTo(const Json& mapping, const Json& other) {
  const std::string& name = StringAt(other, "metadata", "name");
  return !name.empty() && std::ranges::any_of(mapping.get_ref<const Json::object_t&>(), [&](const auto& member) {
    const Json& value = member.second;
    const string_view kind = absl::StripSuffix(absl::StripSuffix(member.first, "Ref"), "Name");
    return (value.is_object() ? StringAt(value, "name") : AsString(value)) == name && !kind.empty() &&
           absl::EndsWithIgnoreCase(StringAt(other, "kind"), kind);
  });
}

std::optional<size_t> ManifestReferredTo(const Trail& trail, const std::vector<Manifest>& others) {
  const std::string& name_space = StringAt(*trail.front().mapping, "metadata", "namespace");
  for (const Level& level : std::views::reverse(trail)) {
    for (size_t i = 0; i < others.size(); ++i) {
      const Json& other = others[i].object;
      const bool is_in_reach = IsOneOf(StringAt(other, "metadata", "namespace"), {"", name_space});
      if (is_in_reach && &other != trail.front().mapping && RefersTo(*level.mapping, other)) return i;
    }
  }
  return std::nullopt;
}

// Kinds give a command as one line for a shell, and variables as a mapping, as well as in a container's own way.
void CopyContainerFields(const Json& from, Json& container) {
  for (const char* key : {"command", "args"}) {
    if (At(from, key).is_array()) container[key] = At(from, key);
  }
  for (const char* key : {"env", "envFrom", "volumeMounts"}) {
    for (const Json& item : ArrayAt(from, key)) container[key].push_back(item);
  }
  if (At(from, "command").is_string()) container["command"] = {"sh", "-c", At(from, "command")};
  for (const auto& [name, value] : AsStringMap(At(from, "env")))
    container["env"].push_back({{"name", name}, {"value", value}});
  for (const char* key : {"workingDir", "imagePullPolicy"}) {
    if (At(from, key).is_string()) container[key] = At(from, key);
  }
}

void CopyPodFields(const Json& from, FoundPod& pod) {
  for (const char* key : {"nodeSelector", "affinity"}) {
    if (At(from, key).is_object()) pod.spec[key] = At(from, key);
  }
  if (At(from, "tolerations").is_array()) pod.spec["tolerations"] = At(from, "tolerations");
  for (const Json* annotations : {&At(from, "annotations"), &At(from, "metadata", "annotations")}) {
    if (annotations->is_object() && !from.contains("kind")) pod.metadata["annotations"] = *annotations;
  }
}

// The mappings that describe the pod, each of which outranks those before it.
Trail DescriptionOf(const LooseRequest& request, const std::vector<Manifest>& others, FoundPod& pod) {
  Trail levels = request.trail;
  const Json& holder = *levels.back().mapping;
  if (HasImageKey(holder)) return levels;
  const Trail below = MainContainerIn(holder, StringAt(holder, "name"));
  if (!below.empty()) levels.insert(levels.end(), below.begin() + 1, below.end());
  if (std::ranges::any_of(levels, [](const Level& level) { return HasImageKey(*level.mapping); })) return levels;
  const std::optional<size_t> other = ManifestReferredTo(levels, others);
  const Trail lent = other ? MainContainerIn(others[*other].object, StringAt(holder, "name")) : Trail();
  if (!lent.empty()) pod.lender = other;
  levels.insert(levels.begin(), lent.begin(), lent.end());
  return levels;
}

FoundPod PodOfRequest(const LooseRequest& request, const std::vector<Manifest>& others) {
  // Its controller may add any toleration.
  FoundPod pod{Json::object(), {{"tolerations", Json::array({{{"operator", "Exists"}}})}}, PartAt(request.trail)};
  Json container = {{"name", "main"}, {"image", ""}};
  for (const Level& level : DescriptionOf(request, others, pod)) {
    if (HasImageKey(*level.mapping)) container["image"] = ImageNamedIn(*level.mapping);
    CopyContainerFields(*level.mapping, container);
    CopyPodFields(*level.mapping, pod);
  }
  if (!request.text_key.empty()) {
    container["image"] = "";
    pod.no_image =
        absl::StrCat("the GPU is asked for in the text of ", Quoted(request.text_key), ", which is not read");
  }
  container["resources"]["limits"][request.resource] = "1";
  pod.spec["containers"] = Json::array({container});
  return pod;
}

// Such kinds count GPUs to share them out or to provide them, and start no pod.
bool OnlyAllotsGpus(const Json& object) {
  const auto ends_with = [&](const char* noun) { return absl::EndsWith(StringAt(object, "kind"), noun); };
  return std::ranges::any_of(std::array{"Quota", "Queue", "Cohort", "Flavor", "PodGroup", "NodePool", "NodeOverlay",
                                        "Provisioner", "Autoscaler", "Policy"},
                             ends_with);
}

}  // namespace

std::vector<FoundPod> ImpliedPods(const Json& object, const std::vector<FoundPod>& pods,
                                  const std::vector<Manifest>& others, const policy::Settings& settings) {
  std::vector<FoundPod> implied;
  for (const LooseRequest& request : FindLooseRequests(object, pods, settings)) {
    FoundPod pod = PodOfRequest(request, others);
    const bool has_image = !StringAt(pod.spec["containers"][0], "image").empty();
    if (has_image || !OnlyAllotsGpus(object)) implied.push_back(std::move(pod));
  }
  return implied;
}

}  // namespace cudagate::cli

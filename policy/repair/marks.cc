#include "policy/repair/marks.h"

#include "absl/strings/str_replace.h"
#include "base/proto_json.h"
#include "compat/verdict/repair.h"
#include "image/source/reference.h"

namespace cudagate::policy {
namespace {

constexpr char kOptOutKey[] = "cudagate.io/repairs";
constexpr char kAlternativesKey[] = "cudagate.io/alternatives";
// Each may have to be read while the pod is held.
constexpr size_t kMostOtherImages = 8;

const std::string& AnnotationOrEmpty(const StringMap& annotations, const std::string& key) {
  static const std::string kNone;
  const auto found = annotations.find(key);
  return found == annotations.end() ? kNone : found->second;
}

// A value that cannot be read opts out too, since its author can hardly have meant the default.
bool IsOptedOut(const StringMap& annotations, Strings& warnings) {
  if (!annotations.contains(kOptOutKey)) return false;
  const std::string value = absl::AsciiStrToLower(absl::StripAsciiWhitespace(annotations.at(kOptOutKey)));
  if (IsOneOf(value, {"on", "true"})) return false;
  if (!IsOneOf(value, {"off", "false"}))
    warnings.push_back(absl::StrCat("annotation ", kOptOutKey, ": ", Quoted(value), R"( was taken for "off")"));
  return true;
}

Strings ImagesListedIn(const std::string& key, string_view list, Strings& warnings) {
  Strings images;
  // A list that was written as YAML or JSON reads the same.
  for (const string_view word : absl::StrSplit(list, absl::ByAnyChar(", \t\r\n[]\"'"), absl::SkipEmpty())) {
    if (word == "-") continue;
    if (images.size() == kMostOtherImages) {
      AppendNew(warnings, absl::StrCat("annotation ", key, ": only the first ", kMostOtherImages, " images count"));
      break;
    }
    if (image::Reference::Parse(word).ok()) {
      AppendNew(images, std::string(word));
    } else {
      AppendNew(warnings, absl::StrCat("annotation ", key, ": ", Quoted(word), " is no image's name, and was ignored"));
    }
  }
  return images;
}

compat::LentLibcuda LibcudaInRecord(const Json& entry) {
  Binary recorded;
  if (!entry.is_object() || !FromJson(Dump(entry), recorded).ok()) return nullptr;
  return compat::LendLibcuda(compat::ReleaseOf(recorded), recorded.compat_note());
}

}  // namespace

PodMarks PodMarks::Read(const Json& pod, const StringMap& annotations, Strings& warnings) {
  PodMarks marks{.is_opted_out = IsOptedOut(annotations, warnings),
                 .note = AnnotationOrEmpty(annotations, kRepairedKey)};
  if (annotations.contains(kRepairRecordKey))
    marks.record = ParseJson(annotations.at(kRepairRecordKey)).value_or(Json());
  for (const Json& container : ArrayAt(pod, "spec", "initContainers")) {
    marks.init_containers.push_back(StringAt(container, "name"));
    if (StringAt(container, "name") == kCompatName) marks.copy_command = AsStrings(At(container, "command"));
  }
  for (const Json& volume : ArrayAt(pod, "spec", "volumes"))
    marks.has_volume |= StringAt(volume, "name") == kCompatName;
  return marks;
}

Strings PodMarks::Kinds() const {
  Strings kinds;
  for (const char* kind : {kCompatRepair, kSettingsRepair, kAlternativeRepair}) {
    if (Contains(ArrayAt(record, kRecordedKinds), Json(kind))) kinds.emplace_back(kind);
  }
  return kinds;
}

std::string PodMarks::RemarkOnCrash() const {
  const Strings kinds = Kinds();
  if (kinds.empty()) return "";
  return absl::StrCat(". It crashed after a repair (", absl::StrJoin(kinds, ", "), "), which its annotation ",
                      kRepairedKey, " describes");
}

bool HasLateVariables(const Json& container) {
  const Json::array_t& sources = ArrayAt(container, "envFrom");
  return !sources.empty() && absl::StartsWith(StringAt(sources.front(), "configMapRef", "name"), kLateVariablesPrefix);
}

ContainerMarks ContainerMarks::Read(const Json& container, const PodMarks& pod, compat::Container& spec) {
  ContainerMarks marks;
  if (HasLateVariables(container)) {
    const Json::array_t& sources = ArrayAt(container, "envFrom");
    marks.late_variables = StringAt(sources.front(), "configMapRef", "name");
    spec.env_from = sources.size() > 1;
    for (const auto& [name, value] : AsStringMap(At(pod.record, kRecordedVariables, spec.name)))
      compat::SetVariable(name, value, spec);
  }
  if (pod.has_volume && std::erase(spec.mounts, kCompatMount) > 0) {
    std::erase(spec.mounts, kDonorMount);
    spec.lent_libcuda = LibcudaInRecord(At(pod.record, kRecordedLibcudas, spec.name));
  }
  if (pod.note.empty()) return marks;
  for (compat::Variable& variable : spec.env) {
    if (variable.name == kLibraryPath && variable.value) variable.value = WithoutReferences(*variable.value);
  }
  return marks;
}

std::vector<Strings> AlternativesOf(const std::vector<std::pair<std::string, std::string>>& containers,
                                    const StringMap& annotations, const PodMarks& pod, Strings& warnings) {
  const bool have_one_image = std::ranges::all_of(
      containers, [&](const auto& container) { return container.second == containers.front().second; });
  std::vector<Strings> all;
  for (const auto& [name, image] : containers) {
    std::string key = absl::StrCat(kAlternativesKey, ".", name);
    if (!annotations.contains(key)) key = kAlternativesKey;
    Strings& images = all.emplace_back(ImagesListedIn(key, AnnotationOrEmpty(annotations, key), warnings));
    if (images.empty()) continue;
    const std::string& replaced = StringAt(pod.record, kRecordedImages, name);
    if (key == kAlternativesKey && !have_one_image && !At(pod.record, kRecordedImages).is_object()) {
      AppendNew(warnings, absl::StrCat("annotation ", key, " was ignored: the GPU containers have different images. ",
                                       "Fix: write ", key, ".CONTAINER"));
      images.clear();
    } else if (!replaced.empty() && !Contains(images, replaced)) {
      images.insert(images.begin(), replaced);
    }
    std::erase(images, image);
  }
  return all;
}

std::string WithoutReferences(string_view library_path) {
  return absl::StrReplaceAll(library_path, {{absl::StrCat(":$(", kLibraryPath, ")"), ""},
                                            {absl::StrCat("$(", kLibraryPath, "):"), ""},
                                            {absl::StrCat(":$(", kOwnLibraryPath, ")"), ""},
                                            {absl::StrCat("$(", kOwnLibraryPath, "):"), ""}});
}

}  // namespace cudagate::policy

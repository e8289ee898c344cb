#include "policy/repair/edits.h"

#include "absl/strings/str_replace.h"

namespace cudagate::policy {
namespace {

constexpr char kToolName[] = "cudagate-tool";
constexpr char kDonorVolume[] = "cudagate-donor";
constexpr char kLender[] = "/usr/bin/cudagate-lend";
constexpr char kInstalledLender[] = "/cudagate/lend";

// A manifest may have `annotations:` with nothing after it, or something that the API server will refuse.
Json& MappingAt(Json& parent, const char* key) {
  Json& value = parent[key];
  if (!value.is_object()) value = Json::object();
  return value;
}

Json::array_t& ListAt(Json& parent, const char* key) {
  Json& value = parent[key];
  if (!value.is_array()) value = Json::array();
  return value.get_ref<Json::array_t&>();
}

// Calls `edit` with the index of each GPU container, its JSON, and whether it is an init container.
void EditGpuContainers(Json& spec, const Pod& pod, const std::function<void(size_t, Json&, bool)>& edit) {
  for (const char* section : {"initContainers", "containers"}) {
    if (!At(spec, section).is_array()) continue;
    for (Json& container : spec[section]) {
      const auto own = std::ranges::find(pod.containers, StringAt(container, "name"),
                                         [](const GpuContainer& one) { return one.spec.name; });
      if (own != pod.containers.end() && container.is_object())
        edit(own - pod.containers.begin(), container, section == string_view("initContainers"));
    }
  }
}

// The kubelet leaves a reference to a variable that is not set as it is, and the loader finds no such directory.
std::string WithReferenceTo(string_view variable, string_view library_path) {
  Strings entries = absl::StrSplit(library_path, ':', absl::SkipEmpty());
  const bool is_lent = !entries.empty() && entries.front() == compat::kLentDirectory;
  entries.insert(entries.begin() + (is_lent ? 1 : 0), absl::StrCat("$(", variable, ")"));
  return absl::StrJoin(entries, ":");
}

void SetEnv(const std::string& name, std::string value, Json& container) {
  const bool has_env_from = !ArrayAt(container, "envFrom").empty();
  Json::array_t& env = ListAt(container, "env");
  const auto own =
      std::ranges::find_if(env.rbegin(), env.rend(), [&](const Json& one) { return At(one, "name") == name; });
  if (own == env.rend()) {
    if (name == kLibraryPath && has_env_from) value = WithReferenceTo(kLibraryPath, value);
    env.push_back({{"name", name}, {"value", value}});
  } else if (At(*own, "valueFrom").is_null()) {
    // Those of an earlier repair are not in what was judged.
    for (const char* variable : {kLibraryPath, kOwnLibraryPath}) {
      const std::string reference = absl::StrCat("$(", variable, ")");
      if (absl::StrContains(StringAt(*own, "value"), reference) && !absl::StrContains(value, reference))
        value = WithReferenceTo(variable, value);
    }
    (*own)["value"] = value;
  } else {
    (*own)["name"] = "CUDAGATE_OWN_" + name;
    env.insert(own.base(),
               Json{{"name", name}, {"value", name == kLibraryPath ? WithReferenceTo(kOwnLibraryPath, value) : value}});
  }
}

// It asks for what `model` does. So the pod keeps its total, its class of service, and its place in a quota.
Json InitContainerLike(const Json& model, const Json& spec, const char* name, const std::string& image,
                       const Strings& command) {
  int64_t user = 65532;
  for (const Json* level : {&spec, &model}) {
    const Json& stated = At(*level, "securityContext", "runAsUser");
    if (int64_t id = 0; absl::SimpleAtoi(stated.is_number() ? Dump(stated) : AsString(stated), &id) && id > 0)
      user = id;
  }
  Json container = {{"name", name},
                    {"image", image},
                    {"imagePullPolicy", "IfNotPresent"},
                    {"command", command},
                    {"volumeMounts", {{{"name", kCompatName}, {"mountPath", kCompatMount}}}},
                    {"securityContext",
                     {{"runAsNonRoot", true},
                      {"runAsUser", user},
                      {"allowPrivilegeEscalation", false},
                      {"readOnlyRootFilesystem", true},
                      {"capabilities", {{"drop", {"ALL"}}}},
                      {"seccompProfile", {{"type", "RuntimeDefault"}}}}}};
  // NVIDIA's images ask for all GPUs and for a driver, and the legacy hook would refuse to start the donor.
  if (name == string_view(kCompatName)) container["env"] = {{{"name", "NVIDIA_VISIBLE_DEVICES"}, {"value", "void"}}};
  for (const char* section : {"limits", "requests"}) {
    for (const char* resource : {"cpu", "memory", "ephemeral-storage"}) {
      if (const Json& amount = At(model, "resources", section, resource); !amount.is_null())
        container["resources"][section][resource] = amount;
    }
  }
  return container;
}

Strings CopyCommandOf(const Donor& donor) {
  return {kInstalledLender, "copy", kCompatMount, donor.Branches(), donor.directory};
}

Strings ShellCommandOf(const Donor& donor) {
  const std::string script = absl::StrCat(
      "rm -rf ", compat::kLentDirectory, "; read -r driver </sys/module/nvidia/version; case ${driver%%.*} in ''|",
      absl::StrReplaceAll(donor.Branches(), {{",", "|"}}), ") cp -RP \"$0\"/. ", compat::kLentDirectory, ";; esac");
  return {"sh", "-c", script, donor.directory};
}

// `copied_image` is the donor's, or one that stands in for it.
void AddDelivery(const Donor& donor, const std::string& copied_image, const Delivery& delivery, const Json& model,
                 Json& spec) {
  const auto init = [&](const char* name, const std::string& image, const Strings& command) {
    return InitContainerLike(model, spec, name, image, command);
  };
  Json::array_t added;
  ListAt(spec, "volumes").push_back({{"name", kCompatName}, {"emptyDir", Json::object()}});
  if (delivery.own_image.empty()) {
    added.push_back(init(kCompatName, copied_image, ShellCommandOf(donor)));
  } else if (delivery.uses_image_volume) {
    spec["volumes"].push_back({{"name", kDonorVolume}, {"image", {{"reference", donor.image}}}});
    added.push_back(init(kToolName, delivery.own_image,
                         {kLender, "link", kCompatMount, donor.Branches(), kDonorMount + donor.directory}));
  } else {
    added.push_back(init(kToolName, delivery.own_image, {kLender, "install", kCompatMount}));
    added.push_back(init(kCompatName, copied_image, CopyCommandOf(donor)));
  }
  Json::array_t& containers = ListAt(spec, "initContainers");
  containers.insert(containers.begin(), added.begin(), added.end());
}

// Init containers do not run again when a container restarts, but its hook does.
void AddCheckOfDriver(const Donor& donor, Json& container) {
  const Json& own = At(container, "lifecycle", "postStart");
  if (!own.is_null() && !own.contains("exec")) return;
  Json command = {kInstalledLender, "check", kCompatMount, donor.Branches()};
  for (const Json& word : ArrayAt(own, "exec", "command")) command.push_back(word);
  MappingAt(MappingAt(MappingAt(container, "lifecycle"), "postStart"), "exec")["command"] = std::move(command);
}

// For the containers that `borrows` picks.
void LendTo(const std::function<bool(size_t)>& borrows, const Pod& pod, const Donor& donor,
            const std::string& copied_image, const Delivery& delivery, Json& spec) {
  const bool restarts = StringAt(spec, "restartPolicy") != "Never";
  Json model;
  EditGpuContainers(spec, pod, [&](size_t i, Json& container, bool is_init) {
    if (!borrows(i)) return;
    model = container;
    ListAt(container, "volumeMounts").push_back({{"name", kCompatName}, {"mountPath", kCompatMount}});
    if (delivery.uses_image_volume)
      container["volumeMounts"].push_back({{"name", kDonorVolume}, {"mountPath", kDonorMount}, {"readOnly", true}});
    if (restarts && !is_init && !delivery.own_image.empty()) AddCheckOfDriver(donor, container);
  });
  AddDelivery(donor, copied_image, delivery, model, spec);
}

void KeepContainerRepair(const Json& stored, const Json& record, Json& written) {
  const std::string& replaced = StringAt(record, kRecordedImages, StringAt(stored, "name"));
  if (!replaced.empty() && StringAt(written, "image") == replaced) written["image"] = At(stored, "image");
  for (size_t i = 0; i < std::min(ArrayAt(written, "env").size(), ArrayAt(stored, "env").size()); ++i) {
    const Json& variable = stored["env"][i];
    if (compat::MayBeAmended(StringAt(variable, "name")) && variable.contains("value") &&
        At(written["env"][i], "name") == variable["name"])
      written["env"][i]["value"] = variable["value"];
  }
  if (HasLateVariables(stored) && !HasLateVariables(written)) {
    Json::array_t& sources = ListAt(written, "envFrom");
    sources.insert(sources.begin(), stored["envFrom"].front());
  }
  const Json::array_t& hook = ArrayAt(stored, "lifecycle", "postStart", "exec", "command");
  if (!hook.empty() && hook.front() == kInstalledLender && At(written, "lifecycle", "postStart", "exec").is_object())
    written["lifecycle"]["postStart"]["exec"]["command"] = hook;
}

// Kueue tells the roles in a group of bare pods apart by their init containers too. A later replacement is not held
// for its image, and would match no role of a wired group. The pods of a suspended parent are given their role.
bool HasRoleByShape(const Json& object, const Pod& pod) {
  return pod.is_in_kueue_group &&
         !At(object, "metadata", "annotations").contains("kueue.x-k8s.io/pod-suspending-parent");
}

bool HasEveryKeyOf(const Json& before, const Json& after) {
  if (!before.is_object()) return true;
  return std::ranges::all_of(before.get_ref<const Json::object_t&>(), [&](const auto& member) {
    return after.contains(member.first) && HasEveryKeyOf(member.second, after[member.first]);
  });
}

bool IsSameItem(const Json& before, const Json& after) {
  if (!before.is_object()) return before == after;
  // The items of envFrom have no name, and a patch that only adds could not turn one kind into another.
  if (!HasEveryKeyOf(before, after)) return false;
  // A variable that is renamed keeps its source.
  return At(before, "name") == At(after, "name")
             ? At(before, "mountPath") == At(after, "mountPath")
             : before.contains("valueFrom") && before["valueFrom"] == At(after, "valueFrom");
}

void AddDifferences(const Json& before, const Json& after, const Json::json_pointer& path, Json::array_t& patch) {
  const auto note = [&](const char* op, const Json::json_pointer& where, const Json& value) {
    patch.push_back({{"op", op}, {"path", where.to_string()}, {"value", value}});
  };
  if (before == after) return;
  if (before.is_object() && after.is_object()) {
    for (const auto& [key, value] : after.items()) {
      if (before.contains(key)) {
        AddDifferences(before[key], value, path / key, patch);
      } else {
        note("add", path / key, value);
      }
    }
  } else if (before.is_array() && after.is_array()) {
    for (size_t kept = 0, i = 0; i < after.size(); ++i) {
      if (kept < before.size() && IsSameItem(before[kept], after[i])) {
        AddDifferences(before[kept++], after[i], path / i, patch);
      } else {
        note("add", path / i, after[i]);
      }
    }
  } else {
    note("replace", path, after);
  }
}

}  // namespace

Json WithRepair(Json object, const Pod& pod, const Repair& repair, const Delivery& delivery) {
  MappingAt(MappingAt(object, "metadata"), "annotations")
      .update({{kRepairedKey, repair.note}, {kRepairRecordKey, Dump(repair.RecordFor(pod))}});
  Json& spec = object["spec"];
  EditGpuContainers(spec, pod, [&](size_t i, Json& container, bool /*is_init*/) {
    const auto& [image, amendment] = repair.containers[i];
    if (!image.empty()) container["image"] = image;
    for (const auto& [name, value] : amendment.variables) SetEnv(name, value, container);
  });
  for (const ContainerRepair& container : repair.containers) {
    if (!container.amendment.runtime_class.empty()) spec["runtimeClassName"] = container.amendment.runtime_class;
  }
  const auto borrows = [&](size_t i) { return repair.containers[i].amendment.lent_libcuda != nullptr; };
  if (repair.donor) LendTo(borrows, pod, *repair.donor, repair.donor->image, delivery, spec);
  if (!repair.confinement.empty())
    MappingAt(spec, "affinity")["nodeAffinity"] = SteeredAffinity(pod.node_affinity, {repair.confinement});
  return object;
}

Json WithWiring(Json object, const Pod& pod, const Donor* donor, const Delivery& delivery, const std::string& token) {
  Json& spec = object["spec"];
  const bool lends =
      donor != nullptr && !delivery.own_image.empty() && HasRoomForCompat(pod) && !HasRoleByShape(object, pod);
  const auto is_enforced = [&](size_t i) { return pod.containers[i].spec.requests.mode != compat::Mode::kWarn; };
  EditGpuContainers(spec, pod, [&](size_t i, Json& container, bool /*is_init*/) {
    if (!is_enforced(i) || !pod.containers[i].repairs.late_variables.empty()) return;
    // First, so that it replaces only the image's values.
    Json::array_t& sources = ListAt(container, "envFrom");
    const std::string name = absl::StrCat(kLateVariablesPrefix, token, "-", i);
    sources.insert(sources.begin(), Json{{"configMapRef", {{"name", name}, {"optional", true}}}});
    const compat::Variable* path = compat::OwnVariable(pod.containers[i].spec, kLibraryPath);
    if (lends && path != nullptr && path->value)
      SetEnv(kLibraryPath, absl::StrCat(compat::kLentDirectory, path->value->empty() ? "" : ":", *path->value),
             container);
  });
  // An image volume could not be given its image later.
  if (lends) LendTo(is_enforced, pod, *donor, delivery.own_image, {delivery.own_image}, spec);
  return object;
}

std::optional<LateRepair> LateRepair::Of(const Pod& pod, const Repair& repair) {
  if (repair.donor && pod.repairs.copy_command != CopyCommandOf(*repair.donor)) return std::nullopt;
  LateRepair late;
  Json record = repair.RecordFor(pod);
  if (repair.donor)
    late.patch["spec"]["initContainers"].push_back({{"name", kCompatName}, {"image", repair.donor->image}});
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    const GpuContainer& container = pod.containers[i];
    const auto& [image, amendment] = repair.containers[i];
    if (!amendment.runtime_class.empty()) return std::nullopt;
    if (!image.empty()) {
      const bool is_init = Contains(pod.repairs.init_containers, container.spec.name);
      late.patch["spec"][is_init ? "initContainers" : "containers"].push_back(
          {{"name", container.spec.name}, {"image", image}});
    }
    for (const auto& [name, value] : amendment.variables) {
      const compat::Variable* own = compat::OwnVariable(container.spec, name);
      if (own != nullptr && own->value == value) continue;
      if (own != nullptr || container.repairs.late_variables.empty()) return std::nullopt;
      late.config_maps[container.repairs.late_variables][name] = absl::StrReplaceAll(value, {{"$$", "$"}});
      record[kRecordedVariables][container.spec.name][name] = value;
    }
  }
  late.patch["metadata"]["annotations"] = {{kRepairedKey, repair.note}, {kRepairRecordKey, Dump(record)}};
  return late;
}

Json WithRepairKept(Json written, const Json& stored) {
  Strings ignored;
  const bool has_record = At(stored, "metadata", "annotations").contains(kRepairRecordKey);
  const bool is_repaired = has_record || PodMarks::Read(stored, {}, ignored).has_volume;
  const Json record = ParseJson(StringAt(stored, "metadata", "annotations", kRepairRecordKey)).value_or(Json());
  for (const char* section : {"initContainers", "containers"}) {
    const Json::array_t& containers = ArrayAt(stored, "spec", section);
    for (size_t i = 0; i < std::min(containers.size(), ArrayAt(written, "spec", section).size()); ++i) {
      Json& container = written["spec"][section][i];
      if ((is_repaired || HasLateVariables(containers[i])) && At(container, "name") == At(containers[i], "name"))
        KeepContainerRepair(containers[i], record, container);
    }
  }
  return written;
}

Json::array_t PatchBetween(const Json& before, const Json& after) {
  Json::array_t patch;
  AddDifferences(before, after, Json::json_pointer(), patch);
  return patch;
}

}  // namespace cudagate::policy

#include "compat/analysis/workload.h"

#include "compat/analysis/packages.h"
#include "compat/analysis/programs.h"

namespace cudagate::compat {
namespace {

using Components = std::vector<Component>;

constexpr char kIfUsed[] = "if the container uses it";

void AppendComponents(Components more, Components& components) {
  for (Component& component : more) {
    if (std::ranges::find(components, component.path, &Component::path) == components.end()) {
      components.push_back(std::move(component));
    }
  }
}

bool IsMain(const Component& component) { return component.role == Component::Role::kMain; }

bool IsMainCudaCode(const Component& component) {
  return IsMain(component) && component.backend == Component::Backend::kCuda;
}

Components ComponentsOfProgram(const Start& start) {
  Components components = {ProgramComponent(start, start.launch.path)};
  if (!components.front().builds.front().files.empty()) return components;
  for (Component& library : LooseLibraries(start, components)) {
    library.role = Component::Role::kExtension;
    components.push_back(std::move(library));
  }
  return components;
}

Components ComponentsOfImage(const Start& start) {
  Components components;
  for (const PythonPath& path : PossiblePythonPaths(start)) AppendComponents(PythonComponents(start, path), components);
  const bool python_has_none = start.launch.kind == Launch::Kind::kPython && std::ranges::none_of(components, IsMain);
  AppendComponents(OtherPrograms(start), components);
  AppendComponents(LooseLibraries(start, components), components);
  const bool explained = std::ranges::any_of(components, IsMainCudaCode);
  for (Component& component : components) {
    if ((component.role == Component::Role::kStandby || component.works_without_torch) && !explained) {
      component.role = Component::Role::kMain;
      component.maybe_unused = kIfUsed;
    }
    if (python_has_none) component.maybe_unused = kIfUsed;
    if (start.launch.kind == Launch::Kind::kPlain) component.maybe_unused = "if anything in the container starts it";
  }
  std::erase_if(components, [](const Component& component) { return component.role == Component::Role::kStandby; });
  return components;
}

void NoteStartUpChanges(const Start& start, Component& component) {
  Strings paths = {component.path};
  for (const Build& build : component.builds) {
    for (const CodeFile& file : build.files) paths.push_back(file.path);
  }
  if (!start.launch.path.empty()) paths.push_back(start.launch.path);
  if (start.launch.installs_packages) {
    component.maybe_replaced = "unless the container installs another build when it starts";
  } else if (VolumeMayAddPackages(start) ||
             std::ranges::any_of(paths, [&](const std::string& path) { return start.container.HasVolumeOver(path); })) {
    component.maybe_replaced = "unless a volume brings another build";
  }
  const std::string& capabilities = start.environment.Get("NVIDIA_DRIVER_CAPABILITIES");
  if (component.backend != Component::Backend::kCuda && component.maybe_unused.empty() &&
      (ContainsAny(capabilities, {"all", "video", "graphics", "display"}) ||
       start.environment.IsUnknown("NVIDIA_DRIVER_CAPABILITIES"))) {
    component.maybe_unused = "unless the GPU is meant for video or graphics";
  }
  const auto visible = start.environment.variables().find("CUDA_VISIBLE_DEVICES");
  if (visible != start.environment.variables().end() && IsOneOf(visible->second, {"", "-1"})) {
    component.maybe_unused = "unless CUDA_VISIBLE_DEVICES hides the GPU from it";
  }
}

// The image's own torch outranks the annotation, unless start-up may replace it.
void ApplyDeclaredTorch(const TorchName& name, Workload& workload) {
  if (std::ranges::any_of(workload.components,
                          [&](const Component& one) { return one.IsTorch() && one.maybe_replaced.empty(); })) {
    return;
  }
  std::erase_if(workload.components, [&](const Component& one) { return one.IsTorch() || !one.maybe_unused.empty(); });
  Component& torch = workload.components.emplace_back(DeclaredTorch(name, workload.architecture));
  torch.libcuda = workload.libcuda;
}

void ReadRequirements(const Environment& environment, Workload& workload) {
  if (IsOneOf(environment.Get("NVIDIA_DISABLE_REQUIRE"), {"1", "t", "T", "true", "True", "TRUE"})) return;
  workload.requirements_in_doubt = environment.IsInDoubt("NVIDIA_DISABLE_REQUIRE");
  // NVIDIA's own take about 3 kB. One that is left out rejects nothing, and each is evaluated for thousands of hosts.
  size_t room = size_t{16} << 10;
  for (const auto& [name, value] : environment.variables()) {
    if (absl::StartsWith(name, "NVIDIA_REQUIRE_") && !absl::StartsWith(name, "NVIDIA_REQUIRE_JETPACK") &&
        name.size() + value.size() <= room) {
      room -= name.size() + value.size();
      workload.requirements.emplace_back(name, value);
    }
  }
  // The hook derives a requirement for images that state only their CUDA version.
  const std::optional<Version> cuda = Version::ParseStart(environment.Get("CUDA_VERSION"));
  if (cuda && environment.Get("NVIDIA_REQUIRE_CUDA").empty() && !environment.IsUnknown("NVIDIA_REQUIRE_CUDA")) {
    workload.requirements.emplace_back("CUDA_VERSION", absl::StrCat("cuda>=", cuda->major(), ".", cuda->minor()));
  }
}

// What on_node on a component will take. Only the main code is tried on the thousands of nodes that could exist.
size_t StepsToRule(const Component& component) {
  size_t items = 10;
  for (const Build& build : component.builds) {
    for (const CodeFile& file : build.files) items += 4 + file.targets.size();
    ++items;
  }
  return items * component.libcuda.Breadth() * (IsMain(component) ? 4000 : 400);
}

// False if it takes too much effort.
bool Analyse(const Container& container, Workload& workload) {
  const Start start(*workload.image, container);
  workload.libcuda = LibcudaSearch(start, start.environment.Directories("LD_LIBRARY_PATH"));
  workload.components =
      start.launch.kind == Launch::Kind::kProgram ? ComponentsOfProgram(start) : ComponentsOfImage(start);
  start.effort.Spend(StepsToRule({.libcuda = workload.libcuda}));
  for (Component& component : workload.components) {
    if (start.effort.Spend(StepsToRule(component))) NoteStartUpChanges(start, component);
  }
  // The hook runs before the command can change anything.
  ReadRequirements(Environment(workload.image->profile().process(), container), workload);
  const bool as_given = !start.launch.changes_library_path;
  workload.ignores_cubins = as_given && start.environment.Get("CUDA_FORCE_PTX_JIT") == "1";
  workload.ignores_ptx = as_given && start.environment.Get("CUDA_DISABLE_PTX_JIT") == "1";
  return !start.effort.IsUsedUp();
}

}  // namespace

Workload FindWorkload(std::shared_ptr<const Image> image, const Container& container, const std::string& architecture) {
  Workload workload{.image = std::move(image), .architecture = architecture};
  if (workload.image && !Analyse(container, workload)) workload = {.too_intricate = true, .architecture = architecture};
  if (container.requests.torch) ApplyDeclaredTorch(*container.requests.torch, workload);
  return workload;
}

}  // namespace cudagate::compat

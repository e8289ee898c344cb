#include "compat/analysis/process_code.h"

#include <ranges>

#include "base/paths.h"
#include "compat/analysis/native/c_library.h"
#include "compat/analysis/native/programs.h"
#include "compat/analysis/python/python_use.h"
#include "compat/facts/signs.h"

namespace cudagate::compat {
namespace {

constexpr Doubt kIfStarted = Possible("if anything in the container starts it");

bool IsMainCudaCode(const Component& component) {
  return component.role == Component::Role::kMain && component.backend == Component::Backend::kCuda;
}

void AppendAs(Components more, std::optional<Component::Role> role, const Doubt& unused, Components& components) {
  for (Component& component : more) {
    if (role && component.role == Component::Role::kMain) component.role = *role;
    component.unused.Add(unused);
    components.push_back(std::move(component));
  }
}

Components CodeOfProgram(const Start& start) {
  Components components = {ProgramComponent(start, start.launch.path)};
  if (components.front().HasCode()) return components;
  NativeCode native = FindNativeCode(start, {});
  AppendAs(std::move(native.backends), Component::Role::kExtension, Likely("when it is used"), components);
  std::erase_if(native.standbys, std::not_fn(&Component::HasCode));
  AppendAs(std::move(native.standbys), Component::Role::kExtension, Possible("when it is used"), components);
  return components;
}

// Why the GPU may be meant for something else than a framework that cannot use it.
Doubt DoubtOfOtherUse(const Start& start, const Component& framework) {
  const std::string& capabilities = start.environment.Get("NVIDIA_DRIVER_CAPABILITIES");
  if (ContainsAny(capabilities, {"all", "video", "graphics", "display"}) ||
      start.environment.IsUnknown("NVIDIA_DRIVER_CAPABILITIES"))
    return Possible("unless the GPU is meant for video or graphics");
  static constexpr char kOtherUse[] = "unless the GPU is meant for something else in the image";
  Doubt doubt = start.image.profile().omissions().gpu_users() ? Likely(kOtherUse) : Doubt();
  for (const Link& user : start.image.profile().gpu_users()) {
    if (!IsWithin(user.path(), framework.path))
      doubt.Add(IsOftenOnlyProbed(user.target()) ? Likely(kOtherUse) : Possible(kOtherUse));
  }
  for (const Binary& binary : start.image.profile().binaries()) {
    const bool is_inert = IsToolkitPath(binary.path()) || IsFrameworkLibrary(BaseName(binary.path())) ||
                          std::ranges::any_of(binary.needed(), IsFrameworkLibrary);
    if (HasOwnCode(binary) && !is_inert) doubt.Add(Likely(kOtherUse));
  }
  return doubt;
}

// A script may import a framework only for its arrays, and do the GPU's work in a library that comes with the script.
bool MayUseOwnKernels(const Start& start) {
  const PythonEntry& entry = start.entry;
  const auto& binaries = start.image.profile().binaries();
  const bool loads_more = entry.loads_libraries || entry.imports_others || entry.imports_own_files;
  if (!loads_more || entry.starts_package || !start.effort.SpendOnLookups(binaries.size())) return false;
  return std::ranges::any_of(binaries, [&](const Binary& binary) {
    const std::string& path = binary.path();
    if (!HasOwnCode(binary) || binary.program()) return false;
    const bool is_module = ContainsAny(BaseName(path), {".abi3.", ".cpython-"}) ||
                           start.image.ScriptAt(JoinPath(DirName(path), "__init__.py")) != nullptr;
    const bool is_in_reach =
        entry.loads_libraries || is_module || (entry.directory != "/" && IsWithin(path, entry.directory));
    return is_in_reach && !IsToolkitPath(path) && start.image.SiteHolding(path) == nullptr &&
           !IsFrameworkLibrary(BaseName(path)) && std::ranges::none_of(binary.needed(), IsFrameworkLibrary);
  });
}

void WeighOtherBuilds(const Start& start, Components& components) {
  const bool has_cuda_code = std::ranges::any_of(components, IsMainCudaCode);
  for (Component& component : components) {
    if (component.backend != Component::Backend::kCuda &&
        start.effort.Spend(size_t{16} * start.image.profile().binaries().size()))
      component.unused.Add(DoubtOfOtherUse(start, component));
  }
  std::erase_if(components, [&](const Component& component) {
    return component.backend == Component::Backend::kCpu && component.framework->often_on_cpu() &&
           (has_cuda_code || component.unused.most == Certainty::kPossible);
  });
}

// The process ends before it uses any of them.
void FailAll(const InstallFinding& failed_import, Components& components) {
  for (Component& component : components) {
    std::erase(component.install_findings, failed_import);
    if (component.role != Component::Role::kExtension) component.install_findings.push_back(failed_import);
  }
}

// What the process may import, on all the paths that its Python may have.
struct PythonCode {
  Components components;
  Components standbys;
  std::optional<Evidence> own_evidence;
  std::vector<std::optional<InstallFinding>> failed_imports;
  Gap gap;
};

PythonCode CodeOnPythonPaths(const Start& start) {
  PythonCode code{.gap = start.gap};
  auto& [components, standbys, own_evidence, failed_imports, gap] = code;
  for (const PythonPath& path : PossiblePythonPaths(start)) {
    gap = std::max(gap, path.gap);
    // Only a step that was not followed leads from a script that is read whole to another environment.
    if (path.is_another && !path.is_unlikely && own_evidence == Evidence::kWhole && gap == Gap::kNone) continue;
    PythonUse use = FindPythonUse(start, path);
    const bool is_minor = path.is_unlikely || (path.is_another && own_evidence != Evidence::kNone && own_evidence);
    if (!path.is_another) own_evidence = std::min(own_evidence.value_or(use.evidence), use.evidence);
    if (!path.is_another) failed_imports.push_back(use.failed_import);
    for (Components* found : {&use.components, &use.standbys}) {
      for (Component& component : *found) {
        component.replaced.Add(path.replaced);
        component.replaced.Add(DoubtOfGap(path.gap, start.image, start.container));
      }
    }
    // The script may skip the step that leads away from this path, so a fault here is worth avoiding too.
    if (path.is_unlikely && !path.is_another)
      AppendAs(use.components, Component::Role::kExtension, Likely("unless the script changes sys.path first"),
               components);
    if (is_minor) {
      AppendAsFallbacks(std::move(use.components), components);
    } else {
      std::ranges::move(use.components, std::back_inserter(components));
      std::ranges::move(use.standbys, std::back_inserter(standbys));
    }
  }
  return code;
}

ProcessCode CodeOfImage(const Start& start) {
  PythonCode python = CodeOnPythonPaths(start);
  Components& components = python.components;
  Components& standbys = python.standbys;
  std::vector<std::optional<InstallFinding>>& failed_imports = python.failed_imports;
  const Gap gap = python.gap;
  const Evidence evidence = python.own_evidence.value_or(Evidence::kNone);
  const bool python_has_none = start.launch.kind == Launch::Kind::kPython &&
                               !Contains(components | std::views::transform(&Component::role), Component::Role::kMain);
  if (evidence != Evidence::kWhole || gap == Gap::kProgram) {
    NativeCode native = FindNativeCode(start, components);
    const auto role = evidence == Evidence::kNone ? Component::Role::kMain : Component::Role::kFallback;
    const Doubt unused = python_has_none ? kIfStarted : Doubt();
    AppendAs(std::move(native.programs), role, unused, components);
    AppendAs(std::move(native.backends), role, unused, components);
    std::ranges::move(native.standbys, std::back_inserter(standbys));
  }
  if (start.launch.kind == Launch::Kind::kPython && MayUseOwnKernels(start)) {
    for (Component& component : components) {
      if (component.framework != nullptr)
        component.unused.Add(Likely("unless the GPU is meant for the application's own library"));
    }
  }
  if (std::ranges::none_of(components, IsMainCudaCode)) {
    std::erase_if(components,
                  [&](const Component& one) { return std::ranges::count(standbys, one.path, &Component::path) > 0; });
    const bool is_alone = components.empty() && standbys.size() == 1 && standbys.front().HasCode() &&
                          start.image.SiteHolding(standbys.front().path) != nullptr;
    AppendAs(std::move(standbys), std::nullopt, is_alone ? Doubt() : Possible("if the container uses it"), components);
  }
  if (!failed_imports.empty() && !Contains(failed_imports, std::nullopt)) {
    // After a gap, the import may never be made in this environment.
    if (gap != Gap::kNone && std::ranges::count(start.image.profile().sites(), false, &Site::is_plain) > 1)
      failed_imports.front()->doubt.Add(kBehindLauncher);
    if (start.entry.redirects_imports)
      failed_imports.front()->doubt.Add(Likely("unless the script puts a stand-in in its place"));
    FailAll(*failed_imports.front(), components);
  }
  WeighOtherBuilds(start, components);
  const bool is_side_job = start.entry.starts_package && evidence == Evidence::kNone;
  for (Component& component : components) {
    if (is_side_job) component.unused.Add(kBehindLauncher);
  }
  return {components, is_side_job};
}

ProcessCode CodeOfOpaqueProgram(const Start& start) {
  ProcessCode code;
  // A program with backends, such as ollama, links no CUDA itself. They lie beside it, or under its name.
  for (Component& backends : FindNativeCode(start, {}).backends) {
    const std::string& program = start.launch.path;
    const std::string directory(
        absl::StrContains(program, '/') ? DirName(CleanPath(JoinPath(start.environment.working_dir(), program))) : "");
    if (absl::StrContains(backends.path, absl::StrCat("/", BaseName(program), "/")) ||
        IsListed(BaseName(program), Names::BACKEND_USER) || DirName(backends.path) == directory)
      AppendAs({backends}, std::nullopt, Likely("if the program loads it"), code.components);
  }
  if (!code.components.empty()) return code;
  code.is_side_job = true;
  // A launch without a path stands for a container that only idles.
  AppendAs(CodeOfImage(start).components, std::nullopt, start.launch.path.empty() ? kIfStarted : kBehindLauncher,
           code.components);
  return code;
}

// The loader would take a library of the same name, or a symbol, from there first.
Doubt DoubtOfLibraryVolumes(const Start& start) {
  Strings places = start.environment.Directories("LD_LIBRARY_PATH");
  std::ranges::move(Preloads(start.environment), std::back_inserter(places));
  places.emplace_back("/etc/ld.so.preload");
  const auto is_covered = [&](const std::string& path) {
    const std::string resolved = start.image.Resolve(path);
    const auto is_inside = [&](const std::string& mount) { return IsWithin(resolved, mount); };
    return start.effort.SpendOnPath(path) && HasCodeVolumeOver(start.container, resolved) &&
           std::ranges::any_of(start.container.mounts, is_inside);
  };
  return std::ranges::any_of(places, is_covered) ? Likely("unless a library from a volume is loaded first") : Doubt();
}

void NoteDoubts(const Start& start, Component& component) {
  Strings paths = {component.path};
  for (const Build& build : component.builds) {
    for (const CodeFile& file : build.files) paths.push_back(file.path);
  }
  if (!start.effort.SpendOnLookups(paths.size() * (1 + start.container.mounts.size()))) return;
  component.serves_own_script = start.entry.is_on_a_volume;
  component.replaced.Add(start.launch.preparation.replaced);
  component.replaced.Add(DoubtOfGap(start.gap, start.image, start.container));
  component.replaced.Add(DoubtOfLibraryVolumes(start));
  if (start.launch.kind != Launch::Kind::kProgram) component.replaced.Add(DoubtOfPythonPath(start));
  if (std::ranges::any_of(paths, [&](const std::string& path) { return start.container.HasVolumeOver(path); }))
    component.replaced.Add(kVolumeBringsBuild);
  const auto visible = start.environment.variables().find("CUDA_VISIBLE_DEVICES");
  if (visible != start.environment.variables().end() && !start.environment.IsUnknown(visible->first) &&
      IsOneOf(visible->second, {"", "-1"}))
    component.unused.Add(Possible("unless CUDA_VISIBLE_DEVICES hides the GPU from it"));
  if (start.entry.hides_gpu) component.unused.Add(kHiddenGpu);
  const bool does_video_work = ShowVideoWork(start.launch.signs) || ShowVideoWork(start.entry.signs);
  if (does_video_work && component.install_findings.empty())
    component.unused.Add(Likely("unless the GPU is meant only for video"));
  component.ignores_cubins =
      start.launch.preparation.library_path.IsNone() && start.environment.Get("CUDA_FORCE_PTX_JIT") == "1";
  component.ignores_ptx =
      start.launch.preparation.library_path.IsNone() && start.environment.Get("CUDA_DISABLE_PTX_JIT") == "1";
}

}  // namespace

void AppendAsFallbacks(Components more, Components& components) {
  std::erase_if(more, [](const Component& one) { return one.role == Component::Role::kExtension; });
  AppendAs(std::move(more), Component::Role::kFallback, {}, components);
}

ProcessCode FindProcessCode(const Start& start) {
  ProcessCode code;
  if (start.launch.kind == Launch::Kind::kProgram) {
    code = {CodeOfProgram(start)};
  } else if (start.launch.kind == Launch::Kind::kOpaque) {
    code = CodeOfOpaqueProgram(start);
  } else {
    code = CodeOfImage(start);
  }
  for (Component& component : code.components) {
    NoteDoubts(start, component);
    if (const auto musl = IsMainCudaCode(component) ? MuslWithDriver(start.image, component) : std::nullopt)
      component.install_findings.push_back(*musl);
  }
  return code;
}

}  // namespace cudagate::compat

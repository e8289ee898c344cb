#include "compat/analysis/programs.h"

#include "base/paths.h"
#include "compat/analysis/installation.h"

namespace cudagate::compat {
namespace {

Build BuildOf(const Loader& loader) {
  Build build;
  for (const Loader::Object& object : loader.objects()) {
    if (!IsSupportLibrary(BaseName(object.binary->path()))) build.Add(*object.binary, true);
  }
  return build;
}

bool StandsAlone(const Start& start, const Binary& binary) {
  const string_view name = BaseName(binary.path());
  return start.image.SiteHolding(binary.path()) == nullptr && !IsToolkitPath(binary.path()) && !IsPythonName(name) &&
         name != "torch_shm_manager";
}

}  // namespace

Component ProgramComponent(const Start& start, const std::string& path) {
  const Loader loader(start, path);
  Component program{.name = std::string(BaseName(path)), .path = start.image.Resolve(path)};
  program.builds = {BuildOf(loader)};
  if (const Binary* libtorch = loader.Loaded("libtorch_cuda.so"))
    program.has_pre_ampere_math = HasPreAmpereMath(start.image, {libtorch});
  program.libcuda = SearchFrom(start, loader);
  program.install_findings = LoaderFindings(start, loader, program);
  return program;
}

std::vector<Component> OtherPrograms(const Start& start) {
  std::vector<Component> programs;
  for (const Binary& binary : start.image.profile().binaries()) {
    const std::string name(BaseName(binary.path()));
    const bool named = start.launch.named_programs.contains(name) && !IsPythonName(name);
    if (start.effort.IsUsedUp() || !binary.program() || !(named || StandsAlone(start, binary))) continue;
    Component& program = programs.emplace_back(ProgramComponent(start, binary.path()));
    if (named) continue;
    program.install_findings.clear();
    if (program.builds.front().files.empty()) program.role = Component::Role::kStandby;
    // Copies of one program for several CUDAs are backends too.
    Component& first = *std::ranges::find(programs, name, &Component::name);
    if (&first == &program || first.role != program.role) continue;
    first.builds.push_back(program.builds.front());
    programs.pop_back();
  }
  return programs;
}

std::vector<Component> LooseLibraries(const Start& start, const std::vector<Component>& others) {
  std::set<std::string> claimed;
  for (const Component& component : others) {
    for (const Build& build : component.builds) {
      for (const CodeFile& file : build.files) claimed.insert(file.path);
    }
  }
  Component backends{.role = Component::Role::kMain};
  Component plugins{.role = Component::Role::kStandby};
  for (const Binary& binary : start.image.profile().binaries()) {
    const string_view name = BaseName(binary.path());
    if (binary.program() || !HasOwnCode(binary) || !StandsAlone(start, binary) || IsFrameworkLibrary(name) ||
        std::ranges::any_of(binary.needed(), IsFrameworkLibrary) || claimed.contains(binary.path())) {
      continue;
    }
    Component& group = IsBackendLibrary(name) ? backends : plugins;
    group.builds.emplace_back().Add(binary, true);
    if (group.builds.size() > 1) continue;
    group.name = std::string(name);
    group.path = binary.path();
    group.libcuda = LibcudaSearch(start, start.environment.Directories("LD_LIBRARY_PATH"));
  }
  std::vector<Component> groups = {backends, plugins};
  std::erase_if(groups, [](const Component& group) { return group.builds.empty(); });
  return groups;
}

}  // namespace cudagate::compat

#include "compat/analysis/packages.h"

#include "base/paths.h"
#include "compat/analysis/installation.h"

namespace cudagate::compat {
namespace {

using Backend = Component::Backend;
using Role = Component::Role;

// The files and metadata of one package, or of all the packages that make up a framework.
struct Package {
  std::string module;
  const Framework* framework = nullptr;
  PackageKind kind = PackageKind::kOther;
  const Site* site = nullptr;
  Strings binaries;  // By their paths in the site, which may be links.
  std::vector<const Distribution*> distributions;
  const ModuleBuild* build = nullptr;

  bool HasDistribution(const NamePatterns& names) const {
    return std::ranges::any_of(distributions, [&](const Distribution* one) { return MatchesAny(one->name(), names); });
  }

  std::string VersionText() const {
    if (build != nullptr && !build->version().empty()) return build->version();
    return distributions.empty() ? "" : distributions.back()->version();
  }
};

using Packages = std::map<std::string, Package>;

Package& PackageFor(const std::string& name, const Site& site, Packages& packages) {
  const Framework* framework = FrameworkNamed(name);
  std::string module = framework != nullptr ? std::string(framework->module) : name;
  // flash_attn_2_cuda.so belongs to flash_attn, and tensorrt_libs to tensorrt.
  for (const Distribution& distribution : site.distributions()) {
    string_view rest = module;
    if (absl::ConsumePrefix(&rest, distribution.name()) && absl::StartsWith(rest, "_") && framework == nullptr &&
        FrameworkNamed(distribution.name()) == nullptr) {
      module = distribution.name();
    }
  }
  return packages.try_emplace(module, Package{module, framework, KindOfPackage(module), &site}).first->second;
}

Packages PackagesIn(const Start& start, const Site& site) {
  const Image& image = start.image;
  const size_t steps_to_place = size_t{8} * site.distributions().size();  // In PackageFor.
  Packages packages;
  if (!start.effort.Spend(steps_to_place * (site.distributions().size() + site.builds().size()))) return packages;
  const auto add_binary = [&](const std::string& path) {
    if (!start.effort.SpendOnPath(path) || image.SiteHolding(path) != &site || image.BinaryAt(path) == nullptr) return;
    if (!start.effort.Spend(steps_to_place)) return;
    const string_view relative = absl::StripPrefix(absl::StripPrefix(path, site.path()), "/");
    PackageFor(TopLevelModule(relative), site, packages).binaries.push_back(path);
  };
  for (const Binary& binary : image.profile().binaries()) add_binary(binary.path());
  for (const Link& link : image.profile().links()) add_binary(link.path());
  for (const ModuleBuild& build : site.builds()) PackageFor(build.module(), site, packages).build = &build;
  for (const Distribution& distribution : site.distributions()) {
    PackageFor(distribution.name(), site, packages).distributions.push_back(&distribution);
  }
  // Metadata alone is not importable, and hides nothing.
  std::erase_if(packages, [](const auto& entry) {
    return entry.second.framework == &Torch() && entry.second.build == nullptr && entry.second.binaries.empty();
  });
  return packages;
}

Packages PackagesOn(const Start& start, const PythonPath& path) {
  Packages packages;
  for (const Site* site : path.sites) {
    for (auto& [module, package] : PackagesIn(start, *site)) {
      const auto [entry, added] = packages.try_emplace(module, package);
      if (added || package.framework == nullptr || package.framework->plugin.empty()) continue;
      Package& first = entry->second;
      first.binaries.insert(first.binaries.end(), package.binaries.begin(), package.binaries.end());
      first.distributions.insert(first.distributions.begin(), package.distributions.begin(),
                                 package.distributions.end());
    }
  }
  return packages;
}

// What importing the package loads, in order.
Strings ImportedFiles(const Package& package) {
  if (package.framework == nullptr) return package.binaries;
  for (const NamePatterns& names : package.framework->imported_files) {
    Strings files;
    for (const string_view name : names) {
      std::ranges::copy_if(package.binaries, std::back_inserter(files),
                           [&](const std::string& path) { return MatchesAny(BaseName(path), {name}); });
    }
    if (!files.empty()) return files;
  }
  return package.binaries;
}

Backend BackendOf(const Package& package, bool has_kernels) {
  const Framework& framework = *package.framework;
  const std::string stated = package.build == nullptr ? "" : package.build->backend();
  if (has_kernels || stated == "cuda") return Backend::kCuda;
  if (stated == "rocm" || package.HasDistribution(framework.rocm_distributions)) return Backend::kRocm;
  if (stated == "xpu") return Backend::kXpu;
  if (stated == "cpu") return Backend::kCpu;
  const bool shows_cuda = !package.binaries.empty() || package.HasDistribution(framework.cuda_distributions) ||
                          absl::StrContains(package.VersionText(), "+cu");
  return package.HasDistribution(framework.cpu_distributions) && !shows_cuda ? Backend::kCpu : Backend::kCuda;
}

// What the package says: 12.1 in version.py, "+cu121", or the 12 of "cupy_cuda12x".
std::optional<Version> StatedCuda(const Package& package) {
  if (package.build != nullptr) {
    if (const auto cuda = Version::ParseStart(package.build->cuda_version())) return cuda->Truncated(2);
  }
  const std::string version = package.VersionText();
  if (const auto cuda = CudaOfVariant(string_view(version).substr(version.find('+') + 1))) return cuda;
  std::optional<Version> oldest;
  for (const Distribution* distribution : package.distributions) {
    const std::pair<string_view, string_view> around_cuda = absl::StrSplit(distribution->name(), "_cuda");
    const std::optional<Version> major = Version::ParseStart(around_cuda.second.substr(0, 2));
    if (major && major->major() < 50 && (!oldest || major < oldest)) oldest = major;
  }
  return oldest;
}

class PackageReader {
 public:
  PackageReader(const Start& start, const PythonPath& path, const Package& package)
      : start_(start), package_(package), loader_(start, path.interpreter) {
    first_own_ = loader_.objects().size();
    for (const std::string& file : ImportedFiles(package)) loader_.Open(file);
  }

  std::optional<Component> Read() const {
    Component component{
        .name = std::string(absl::StripAsciiWhitespace(absl::StrCat(package_.module, " ", package_.VersionText()))),
        .path = JoinPath(package_.site->path(), package_.module),
        .version = package_.VersionText(),
        .framework = package_.framework};
    if (package_.framework != nullptr) {
      ReadFramework(component);
    } else if (!ReadOther(component)) {
      return std::nullopt;
    }
    component.libcuda = SearchFrom(start_, loader_);
    const bool loads_optionally = component.builds.size() > 1 || component.role == Role::kStandby ||
                                  component.CompilesKernels() || package_.kind == PackageKind::kJitEngine;
    if (component.backend == Backend::kCuda && !loads_optionally) {
      for (const InstallFinding& install_finding : LoaderFindings(start_, loader_, component))
        component.install_findings.push_back(install_finding);
    }
    return component;
  }

 private:
  std::vector<const Binary*> LoadedBinaries() const {
    std::vector<const Binary*> binaries;
    for (size_t i = first_own_; i < loader_.objects().size(); ++i) binaries.push_back(loader_.objects()[i].binary);
    return binaries;
  }

  // A framework's kernels are in one big library; the small ones beside it serve single features.
  std::vector<const Binary*> KernelLibraries() const {
    std::vector<const Binary*> libraries = LoadedBinaries();
    if (package_.framework == &Torch() && package_.build != nullptr && package_.build->backend() == "cuda") {
      for (const std::string& path : package_.binaries) libraries.push_back(start_.image.BinaryAt(path));
    }
    std::erase_if(libraries, [](const Binary* binary) { return !HasOwnCode(*binary); });
    std::ranges::stable_sort(libraries, std::greater(),
                             [](const Binary* binary) { return binary->gpu_code().fatbins(); });
    if (const string_view plugin = package_.framework->plugin; !plugin.empty()) {
      std::vector<const Binary*> plugins = libraries;
      std::erase_if(plugins, [&](const Binary* binary) { return BaseName(binary->path()) != plugin; });
      if (plugins.size() > 1) return plugins;
    }
    libraries.resize(std::min<size_t>(libraries.size(), 1));
    return libraries;
  }

  void ReadFramework(Component& component) const {
    const std::vector<const Binary*> kernels = KernelLibraries();
    component.backend = BackendOf(package_, !kernels.empty());
    for (const Binary* library : kernels) component.builds.emplace_back().Add(*library, true);
    if (kernels.empty()) component.builds.emplace_back();
    const std::optional<Version> stated = StatedCuda(package_);
    if (Build& build = component.builds.front(); stated && kernels.size() <= 1) {
      // Stale metadata can name another build than the files are.
      if (!build.cuda_major_is_known || (stated->major() == build.cuda.major() && stated->size() > 1)) {
        build.cuda = *stated;
      }
      build.cuda_major_is_known = true;
    }
    component.has_pre_ampere_math = HasPreAmpereMath(start_.image, kernels);
    if (const auto duplicate = DuplicateInstall(*package_.site, *package_.framework))
      component.install_findings.push_back(*duplicate);
  }

  // False if the package has nothing to do with the GPU.
  bool ReadOther(Component& component) const {
    bool extends = package_.kind == PackageKind::kExtension;
    Build common{.files_load_on_demand = true};
    for (const Binary* binary : LoadedBinaries()) {
      const string_view name = BaseName(binary->path());
      extends |= std::ranges::any_of(binary->needed(), IsFrameworkLibrary);
      if (IsFrameworkLibrary(name) || IsSupportLibrary(name)) continue;
      (IsBackendLibrary(name) ? component.builds.emplace_back() : common).Add(*binary, true);
    }
    if (component.builds.empty()) component.builds.push_back(common);
    const bool has_code = !component.builds.front().files.empty();
    const bool requires_torch = std::ranges::any_of(package_.distributions, &Distribution::requires_torch);
    if (package_.kind == PackageKind::kJitEngine && !extends) {
      component.builds = {Build{}};                       // Its own fatbins are a small part of what it runs.
    } else if (package_.kind == PackageKind::kSupport) {  // Beside the libraries, nvidia/ holds DALI and the like.
      component.role = Role::kStandby;
      return has_code;
    } else if (extends || (requires_torch && has_code)) {
      component.role = Role::kExtension;
      component.works_without_torch = !extends;
      return has_code;
    } else if (!has_code) {
      component.role = Role::kStandby;
      return package_.kind == PackageKind::kOptionalJit || !package_.binaries.empty();
    }
    return true;
  }

  const Start& start_;
  const Package& package_;
  Loader loader_;
  size_t first_own_ = 0;
};

std::optional<Companion> AsCompanion(const Image& image, const Package& package) {
  if (!IsCompanion(package.module)) return std::nullopt;
  Build linked;
  for (const std::string& path : package.binaries) linked.Add(*image.BinaryAt(path), false);
  std::optional<Version> cuda = StatedCuda(package);
  if (!cuda && linked.cuda_major_is_known) cuda = linked.cuda.Truncated(1);
  return cuda ? std::optional(Companion{package.module, package.VersionText(), *cuda}) : std::nullopt;
}

}  // namespace

std::vector<Component> PythonComponents(const Start& start, const PythonPath& path) {
  const Packages packages = PackagesOn(start, path);
  std::vector<Component> components;
  for (const auto& [module, package] : packages) {
    if (!start.effort.Spend(packages.size())) break;
    std::optional<Component> component = package.kind == PackageKind::kSupport && module != "nvidia"
                                             ? std::nullopt
                                             : PackageReader(start, path, package).Read();
    if (!component) continue;
    for (const auto& [other_module, other] : packages) {
      const auto companion = package.framework == &Torch() ? AsCompanion(start.image, other) : std::nullopt;
      const auto mismatch = companion ? CompanionMismatch(*companion, *component) : std::nullopt;
      if (mismatch) component->install_findings.push_back(*mismatch);
    }
    components.push_back(*std::move(component));
  }
  return components;
}

}  // namespace cudagate::compat

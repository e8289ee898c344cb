#include "compat/analysis/packages.h"

#include "base/paths.h"
#include "compat/analysis/defects.h"

namespace cudagate::compat {
namespace {

using Backend = Component::Backend;
using Role = Component::Role;

// The files and metadata of one package, or of all the packages that make up a framework.
struct Package {
  std::string module;
  Stack stack = Stack::kOther;
  const Site* site = nullptr;
  Strings binaries;  // By their paths in the site, which may be links.
  std::vector<const Distribution*> distributions;
  const ModuleBuild* build = nullptr;

  bool HasDistribution(string_view prefix) const {
    return std::ranges::any_of(distributions,
                               [&](const Distribution* one) { return absl::StartsWith(one->name(), prefix); });
  }

  std::string VersionText() const {
    if (build != nullptr && !build->version().empty()) return build->version();
    return distributions.empty() ? "" : distributions.back()->version();
  }
};

using Packages = std::map<std::string, Package>;

string_view MainModule(Stack stack) {
  constexpr string_view kModules[] = {"torch", "tensorflow", "jaxlib", "onnxruntime", "cupy"};
  return kModules[static_cast<size_t>(stack)];
}

Package& PackageFor(const std::string& name, const Site& site, Packages& packages) {
  const Stack stack = StackOf(name);
  std::string module = IsFramework(stack) ? std::string(MainModule(stack)) : name;
  // flash_attn_2_cuda.so belongs to flash_attn, and tensorrt_libs to tensorrt.
  for (const Distribution& distribution : site.distributions()) {
    string_view rest = module;
    if (absl::ConsumePrefix(&rest, distribution.name()) && absl::StartsWith(rest, "_") && !IsFramework(stack) &&
        !IsFramework(StackOf(distribution.name()))) {
      module = distribution.name();
    }
  }
  return packages.try_emplace(module, Package{module, StackOf(module), &site}).first->second;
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
    return entry.second.stack == Stack::kTorch && entry.second.build == nullptr && entry.second.binaries.empty();
  });
  return packages;
}

Packages PackagesOn(const Start& start, const PythonPath& path) {
  Packages packages;
  for (const Site* site : path.sites) {
    for (auto& [module, package] : PackagesIn(start, *site)) {
      const auto [entry, added] = packages.try_emplace(module, package);
      if (added || package.stack != Stack::kJax) continue;
      // JAX finds its plugins anywhere on the path.
      Package& jax = entry->second;
      jax.binaries.insert(jax.binaries.end(), package.binaries.begin(), package.binaries.end());
      jax.distributions.insert(jax.distributions.begin(), package.distributions.begin(), package.distributions.end());
    }
  }
  return packages;
}

// What importing the package loads, in order.
Strings ImportedFiles(const Package& package) {
  Strings files;
  const auto add_named = [&](string_view prefix) {
    for (const std::string& path : package.binaries) {
      if (absl::StartsWith(BaseName(path), prefix)) AppendNew(files, path);
    }
  };
  if (package.stack == Stack::kTorch) {
    for (const string_view prefix : {"libtorch_global_deps", "_C.", "libtorch_python"}) add_named(prefix);
    if (files.empty()) add_named("libtorch");
  } else if (package.stack == Stack::kOnnxRuntime) {
    add_named("libonnxruntime_providers_cuda");  // The TensorRT provider is optional.
  }
  return files.empty() ? package.binaries : files;
}

Backend BackendOf(const Package& package, bool has_kernels) {
  const std::string stated = package.build == nullptr ? "" : package.build->backend();
  if (has_kernels || stated == "cuda") return Backend::kCuda;
  if (stated == "rocm" || package.HasDistribution("jax_rocm") || package.HasDistribution("onnxruntime_rocm") ||
      package.HasDistribution("onnxruntime_migraphx")) {
    return Backend::kRocm;
  }
  if (stated == "xpu") return Backend::kXpu;
  const bool names_cuda = package.HasDistribution("jax_cuda") || package.HasDistribution("onnxruntime_gpu") ||
                          absl::StrContains(package.VersionText(), "+cu");
  const bool cpu_by_default =
      package.stack == Stack::kJax || package.stack == Stack::kOnnxRuntime || package.HasDistribution("tensorflow_cpu");
  return stated == "cpu" || (cpu_by_default && package.binaries.empty() && !names_cuda) ? Backend::kCpu
                                                                                        : Backend::kCuda;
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
    string_view name = distribution->name();
    if (!absl::ConsumePrefix(&name, "jax_cuda") && !absl::ConsumePrefix(&name, "cupy_cuda")) continue;
    const std::optional<Version> major = Version::ParseStart(name.substr(0, 2));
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
        .stack = package_.stack};
    if (IsFramework(package_.stack)) {
      ReadFramework(component);
    } else if (!ReadOther(component)) {
      return std::nullopt;
    }
    component.libcuda = SearchFrom(start_, loader_);
    const bool loads_optionally = component.builds.size() > 1 || component.role == Role::kStandby ||
                                  package_.stack == Stack::kCuPy || package_.stack == Stack::kJitEngine;
    if (component.backend == Backend::kCuda && !loads_optionally) {
      for (const Defect& defect : LoaderDefects(start_, loader_, component)) component.defects.push_back(defect);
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
    if (package_.stack == Stack::kTorch && package_.build != nullptr && package_.build->backend() == "cuda") {
      for (const std::string& path : package_.binaries) libraries.push_back(start_.image.BinaryAt(path));
    }
    std::erase_if(libraries, [](const Binary* binary) { return !HasOwnCode(*binary); });
    std::ranges::stable_sort(libraries, std::greater(),
                             [](const Binary* binary) { return binary->gpu_code().fatbins(); });
    if (package_.stack == Stack::kJax) {  // Each plugin is a whole backend.
      std::vector<const Binary*> plugins = libraries;
      std::erase_if(plugins, [](const Binary* binary) { return BaseName(binary->path()) != "xla_cuda_plugin.so"; });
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
    if (const auto duplicate = DuplicateInstall(*package_.site, package_.stack))
      component.defects.push_back(*duplicate);
  }

  // False if the package has nothing to do with the GPU.
  bool ReadOther(Component& component) const {
    bool extends = package_.stack == Stack::kExtension;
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
    if (package_.stack == Stack::kJitEngine && !extends) {
      component.builds = {Build{}};                  // Its own fatbins are a small part of what it runs.
    } else if (package_.stack == Stack::kSupport) {  // Beside the libraries, nvidia/ holds DALI and the like.
      component.role = Role::kStandby;
      return has_code;
    } else if (extends || (requires_torch && has_code)) {
      component.role = Role::kExtension;
      component.works_without_torch = !extends;
      return has_code;
    } else if (!has_code) {
      component.role = Role::kStandby;
      return package_.stack == Stack::kOptionalJit || !package_.binaries.empty();
    }
    return true;
  }

  const Start& start_;
  const Package& package_;
  Loader loader_;
  size_t first_own_ = 0;
};

std::optional<Companion> AsCompanion(const Image& image, const Package& package) {
  if (!IsOneOf(package.module, {"torchvision", "torchaudio"})) return std::nullopt;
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
    std::optional<Component> component = package.stack == Stack::kSupport && module != "nvidia"
                                             ? std::nullopt
                                             : PackageReader(start, path, package).Read();
    if (!component) continue;
    for (const auto& [other_module, other] : packages) {
      const auto companion = package.stack == Stack::kTorch ? AsCompanion(start.image, other) : std::nullopt;
      const auto mismatch = companion ? CompanionMismatch(*companion, *component) : std::nullopt;
      if (mismatch) component->defects.push_back(*mismatch);
    }
    components.push_back(*std::move(component));
  }
  return components;
}

}  // namespace cudagate::compat

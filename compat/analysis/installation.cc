#include "compat/analysis/installation.h"

#include "base/paths.h"

namespace cudagate::compat {
namespace {

// torch 2.6 began to preload its own nvJitLink from Python, which no ELF tag shows.
bool PreloadsNvJitLink(const Component& component) {
  return component.IsTorch() && Version::ParseStart(component.version) >= Version(2, 6);
}

Certainty CertaintyOfMix(const Start& start, const Loader::Object& object, const Component& component) {
  if (object.late || !component.IsTorch()) return Certainty::kPossible;
  const bool path_is_certain =
      start.launch.kind == Launch::Kind::kPython && start.LibraryPathDoubt().IsNone() &&
      std::ranges::none_of(start.environment.Directories("LD_LIBRARY_PATH"),
                           [&](const std::string& path) { return start.container.HasVolumeOver(path); });
  const std::optional<Version> version = Version::ParseStart(component.version);
  return path_is_certain && version && *version < Version(2, 6) ? Certainty::kCertain : Certainty::kLikely;
}

std::optional<InstallFinding> LibraryMix(const Start& start, const Loader& loader, const Component& component) {
  for (const Loader::Object& object : loader.objects()) {
    for (const MissingSymbol& missing : object.binary->missing_symbols()) {
      const Binary* provider = start.image.BinaryAt(missing.provider());
      if (provider == nullptr || loader.Loaded(provider->soname()) != provider) continue;
      if (PreloadsNvJitLink(component) && absl::StartsWith(provider->soname(), "libnvJitLink")) continue;
      const Strings library_path = start.environment.Directories("LD_LIBRARY_PATH");
      const auto culprit = std::ranges::find_if(library_path, [&](const std::string& directory) {
        const std::string resolved = start.image.Resolve(directory);
        return resolved == DirName(provider->path()) || resolved == DirName(object.binary->path());
      });
      const Certainty certainty = CertaintyOfMix(start, object, component);
      const char* when = object.late ? ", when that part is first used" : ", unless the right one is loaded first";
      return InstallFinding{
          KindOf("library-mix"),
          absl::StrCat(component.name, " loads ", object.binary->path(), " with ", provider->path(),
                       " from another release: it would fail with \"", KindOf("library-mix")->error, ": ",
                       missing.symbol(), "\"", certainty == Certainty::kCertain ? "" : when),
          culprit == library_path.end()
              ? absl::StrCat("install ", provider->soname(), " from the same release as ", BaseName(object.path))
              : absl::StrCat("remove ", *culprit, " from LD_LIBRARY_PATH, or delete the copy there"),
          certainty};
    }
  }
  return std::nullopt;
}

std::optional<InstallFinding> MissingLibrary(const Start& start, const Loader& loader, const Component& component) {
  std::set<std::string> missing;
  std::string first;
  const auto miss = [&](const std::string& name) {
    if (missing.empty()) first = name;
    missing.insert(name);
  };
  for (const Loader::Object& object : loader.objects()) {
    for (const std::string& name : object.binary->needed()) {
      if (IsNvidiaLibrary(name) && !IsDriverLibrary(name) && !start.image.HasLibraryNamed(name)) miss(name);
    }
  }
  // TensorFlow opens its libraries by name, and quietly uses the CPU without them.
  if (const int major = component.builds.front().cuda.major();
      component.framework == FrameworkNamed("tensorflow") && major >= 11) {
    const std::string runtime = absl::StrCat("libcudart.so.", major, major == 11 ? ".0" : "");
    if (!start.image.HasLibraryNamed(runtime)) miss(runtime);
  }
  if (missing.empty()) return std::nullopt;
  const std::string others =
      missing.size() > 1 ? absl::StrCat(" and ", missing.size() - 1, " more CUDA libraries") : "";
  return InstallFinding{
      KindOf("missing-library"),
      absl::StrCat(component.name, " needs ", first, others, ", which the image lacks: it would fail with \"", first,
                   ": ", KindOf("missing-library")->error, "\", or fall back to the CPU"),
      absl::StrCat("install ", first, ", or a build for the CUDA that the image has")};
}

}  // namespace

std::vector<InstallFinding> LoaderFindings(const Start& start, const Loader& loader, const Component& component) {
  std::vector<InstallFinding> install_findings;
  for (const auto& install_finding : {LibraryMix(start, loader, component), MissingLibrary(start, loader, component)}) {
    if (install_finding) install_findings.push_back(*install_finding);
  }
  return install_findings;
}

std::optional<InstallFinding> DuplicateInstall(const Site& site, const Framework& framework) {
  std::map<std::string, Strings> by_name;
  for (const Distribution& distribution : site.distributions()) {
    if (!MatchesAny(distribution.name(), framework.names)) continue;
    AppendNew(by_name[framework.variants_overwrite ? "" : distribution.name()],
              absl::StrCat(distribution.name(), " ", distribution.version()));
  }
  for (const auto& [name, installed] : by_name) {
    if (installed.size() < 2) continue;
    return InstallFinding{KindOf("duplicate-install"),
                          absl::StrCat(absl::StrJoin(installed, " and "), " are both registered in ", site.path(),
                                       ", so pip may report a version that is not the one imported"),
                          "uninstall until none is left, then install one"};
  }
  return std::nullopt;
}

std::optional<InstallFinding> CompanionMismatch(const Companion& companion, const Component& torch) {
  if (torch.backend != Component::Backend::kCuda || !torch.builds.front().cuda_major_is_known) return std::nullopt;
  const Version& cuda = torch.builds.front().cuda;
  const Version version = Version::ParseStart(companion.version).value_or(Version(99));
  // From their check code: torchvision stopped comparing minors in 0.16, and torchaudio in 2.11.1.
  const bool compares_minors = version < (companion.module == "torchvision" ? Version(0, 16) : V("2.11.1"));
  if (companion.module == "torchaudio" && version < Version(0, 13)) return std::nullopt;  // It had no check yet.
  const int parts = compares_minors ? std::min(companion.cuda.size(), cuda.size()) : 1;
  if (companion.cuda.Truncated(parts) == cuda.Truncated(parts)) return std::nullopt;
  return InstallFinding{
      KindOf("companion-mismatch"),
      absl::StrCat(
          companion.module, " ", companion.version, " was built for CUDA ", companion.cuda.ToString(), " and ",
          torch.name, " for CUDA ", cuda.ToString(), ": importing it would fail with \"",
          compares_minors ? KindOf("companion-mismatch")->error : "compiled with different CUDA major versions", "\""),
      absl::StrCat("install ", companion.module, " built for CUDA ", cuda.ToString(), ", from torch's index"),
      Certainty::kLikely};
}

}  // namespace cudagate::compat

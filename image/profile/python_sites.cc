// Finds the directories of Python packages, what is installed in them, and virtual environments and their activation.
#include "absl/strings/str_replace.h"
#include "base/paths.h"
#include "compat/facts/names.h"
#include "compat/syntax/python/source.h"
#include "image/formats/activation.h"
#include "image/profile/distributions.h"
#include "image/profile/listing.h"

namespace cudagate::image {
namespace {

using Sites = std::map<std::string, Site>;

constexpr int kMostAddedPaths = 64;

// The literal after `key` in "key = 'v'", "key: Optional[str] = 'v'" or "('key', 'v')", without its quotes.
std::optional<std::string> Literal(string_view source, string_view key) {
  std::optional<string_view> rest;
  for (string_view line : absl::StrSplit(source, '\n')) {
    if (!absl::ConsumePrefix(&line, key) || !StartsWithAny(line, {" ", "=", ":"}) || !absl::StrContains(line, '='))
      continue;
    rest = line.substr(line.find('=') + 1);
  }
  for (const string_view separator : {"',", "':"}) {
    const std::string marker = absl::StrCat("'", key, separator);
    if (const size_t at = source.find(marker); !rest && at != string_view::npos)
      rest = source.substr(at + marker.size());
  }
  if (!rest) return std::nullopt;
  const string_view value = absl::StripAsciiWhitespace(rest->substr(0, rest->find_first_of(",)}#\n")));
  return Shorten(absl::StrReplaceAll(value, {{"'", ""}, {"\"", ""}}), 64);
}

ModuleBuild ReadBuild(const compat::BuildStatement& statement, string_view source) {
  const compat::KnownPackage::BuildFile& file = *statement.file;
  const auto literal = [&](string_view key) { return key.empty() ? std::nullopt : Literal(source, key); };
  const auto is_set = [&](string_view key) { return !IsOneOf(literal(key).value_or(""), {"", "None", "False"}); };
  const auto first_stated = [&](const compat::NamePatterns& keys) {
    const auto key = std::ranges::find_if(keys, is_set);
    return key == keys.end() ? "" : literal(*key).value_or("");
  };
  ModuleBuild build;
  build.set_module(std::string(statement.module));
  build.set_version(literal(file.version_key()).value_or(""));
  if (is_set(file.rocm_key())) {
    build.set_backend("rocm");
  } else if (is_set(file.cuda_key())) {
    build.set_backend("cuda");
    build.set_cuda_version(first_stated(file.cuda_version_keys()));
    build.set_cudnn_version(first_stated(file.cudnn_version_keys()));
  } else if (is_set(file.xpu_key())) {
    build.set_backend("xpu");
  } else if (literal(file.cuda_key())) {
    build.set_backend("cpu");
  }
  return build;
}

void AddBuilds(const Listing& listing, Sites& sites) {
  for (const auto& [path, facts] : listing.files) {
    const auto statement = facts->text.empty() ? std::nullopt : compat::AsBuildStatement(path);
    if (statement) *sites[std::string(statement->site)].add_builds() = ReadBuild(*statement, facts->text);
  }
}

// A line of a .pth file is a directory, or code if it begins with `import`.
PythonImports EffectsOfPathLine(string_view line, const std::string& file) {
  PythonImports effects;
  if (!StartsWithAny(line, {"import ", "import\t"})) {
    effects.add_added_paths()->set_directory(CleanPath(JoinPath(DirName(file), line)));
    return effects;
  }
  const compat::PythonSource source = compat::ReadPython(line);
  const PythonImports& found = source.effects;
  *effects.mutable_added_paths() = found.added_paths();
  // setuptools and namespace packages hook into the import machinery in every image, and move no other package.
  // Installers give their own modules private names. Any other is unread, and runs in every process.
  const auto is_unread = [](const compat::Import& import) {
    const std::string top = compat::TopLevelModule(import.module);
    return !absl::StartsWith(top, "_") && !compat::IsPlainModule(top) && top != "importlib";
  };
  effects.set_redirects_imports((found.redirects_imports() && ContainsAny(line, {"sys.path", "addsitedir"})) ||
                                std::ranges::any_of(source.imports, is_unread));
  effects.set_starts_programs(!found.commands().empty() || ContainsAny(line, {"os.exec", "subprocess"}));
  return effects;
}

// A package that puts another site's framework first may be imported by any process of its own site.
void AddPathsOfPackages(const Listing& listing, Sites& sites) {
  for (const auto& [path, facts] : listing.files) {
    if (BaseName(path) != "__init__.py") continue;
    const std::string own(DirName(DirName(path)));
    for (const string_view directory : absl::StrSplit(facts->text, '\n', absl::SkipEmpty())) {
      const std::optional<Tree::Found> found = listing.tree.Find(directory);
      const auto site = found && found->path != own ? sites.find(found->path) : sites.end();
      if (site == sites.end() || site->second.builds().empty()) continue;
      PythonImports& start_up = *sites[own].mutable_start_up();
      if (start_up.added_paths().size() >= kMostAddedPaths) {
        start_up.set_is_partly_unread(true);
        break;
      }
      AddedPath& added = *start_up.add_added_paths();
      added.set_directory(found->path);
      added.set_is_first(true);
    }
  }
}

void AddPathFiles(const Listing& listing, Sites& sites) {
  for (const auto& [path, facts] : listing.files) {
    if (!absl::EndsWith(path, ".pth")) continue;
    const std::string directory(DirName(path));
    for (string_view line : absl::StrSplit(facts->text, '\n', absl::SkipWhitespace())) {
      if (absl::StartsWith(line, "#")) continue;
      PythonImports effects = EffectsOfPathLine(absl::StripTrailingAsciiWhitespace(line), path);
      for (AddedPath added : std::exchange(*effects.mutable_added_paths(), {})) {
        const std::optional<Tree::Found> found = listing.tree.Find(added.directory());
        if (found && found->path == directory) continue;
        if (found && sites.contains(found->path) && !added.is_first()) {
          sites[directory].add_extra_paths(found->path);
        } else if (sites[directory].start_up().added_paths().size() < kMostAddedPaths) {
          added.set_is_certain(true);
          *effects.add_added_paths() = added;
        } else {
          effects.set_is_partly_unread(true);
        }
      }
      if (effects.ByteSizeLong() > 0) sites[directory].mutable_start_up()->MergeFrom(effects);
    }
  }
}

void AddVirtualEnvironments(const Listing& listing, ImageProfile& profile) {
  for (const auto& [path, facts] : listing.files) {
    if (BaseName(path) != "pyvenv.cfg") continue;
    VirtualEnvironment& venv = *profile.add_virtual_environments();
    venv.set_prefix(std::string(DirName(path)));
    for (const string_view line : absl::StrSplit(facts->text, '\n')) {
      const std::pair<string_view, string_view> setting = absl::StrSplit(line, absl::MaxSplits('=', 1));
      const string_view key = absl::StripAsciiWhitespace(setting.first);
      const string_view value = absl::StripAsciiWhitespace(setting.second);
      if (key == "home") venv.set_home(std::string(value));
      if (key == "include-system-site-packages") venv.set_system_site_packages(absl::EqualsIgnoreCase(value, "true"));
    }
  }
}

void AddEditedActivations(const Listing& listing, ImageProfile& profile) {
  for (const auto& [path, facts] : listing.files) {
    if (!IsActivationFile(path)) continue;
    const bool is_activate = BaseName(path) == "activate";
    const string_view prefix = is_activate ? DirName(DirName(path)) : DirName(DirName(DirName(path)));
    // conda's own `activate` calls its shell function, which is what the analysis takes it to do.
    const bool is_condas = is_activate && listing.tree.Find(JoinPath(prefix, "conda-meta"));
    if (!is_condas && DoesMoreThanStock(facts->text, prefix)) profile.add_edited_activations(path);
  }
}

}  // namespace

void AddPythonSites(const Listing& listing, ImageProfile& profile) {
  Sites sites;
  AddBuilds(listing, sites);
  AddDistributions(listing, profile, sites);
  AddPathFiles(listing, sites);
  AddPathsOfPackages(listing, sites);
  for (auto& [path, site] : sites) {
    site.set_path(path);
    if (site.has_start_up() || !site.extra_paths().empty()) site.clear_is_plain();
    *profile.add_sites() = std::move(site);
  }
  AddVirtualEnvironments(listing, profile);
  AddEditedActivations(listing, profile);
}

}  // namespace cudagate::image

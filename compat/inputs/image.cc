#include "compat/inputs/image.h"

#include "base/paths.h"
#include "compat/inputs/sites.h"

namespace cudagate::compat {
namespace {

template <typename Map>
typename Map::mapped_type FindOrNull(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second;
}

}  // namespace

// The indexes take about as much memory as the profile.
Image::Image(ImageProfile profile)
    : profile_(std::move(profile)), bytes_(2 * profile_.SpaceUsedLong()), twins_(FindTwins(profile_)) {
  for (const Link& link : profile_.links()) {
    links_.emplace(link.path(), link.target());
    link_lengths_.set(link.path().size() % link_lengths_.size());
    libraries_[BaseName(link.path())].push_back(link.path());
  }
  for (const Binary& binary : profile_.binaries()) {
    binaries_.emplace(binary.path(), &binary);
    libraries_[BaseName(binary.path())].push_back(binary.path());
    if (!IsOneOf(binary.soname(), {"", BaseName(binary.path())})) libraries_[binary.soname()].push_back(binary.path());
    if (absl::StartsWith(BaseName(binary.path()), "libcuda.so.")) libcudas_.push_back(&binary);
  }
  for (const Site& site : profile_.sites()) {
    sites_.emplace(site.path(), &site);
    for (const Distribution& distribution : site.distributions()) distribution_names_.insert(distribution.name());
  }
  for (const ScriptGroup& group : profile_.scripts()) {
    for (const std::string& name : group.names()) scripts_.emplace(JoinPath(group.directory(), name), &group.traits());
  }
}

std::string Image::Resolve(string_view path) const {
  std::string resolved;
  resolved.reserve(path.size() + 1);
  while (!path.empty()) {
    const string_view name = path.substr(0, std::ranges::find(path, '/') - path.begin());
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name == "..") {
      resolved.resize(resolved.empty() ? 0 : resolved.find_last_of('/'));
    } else if (!name.empty() && name != ".") {
      resolved.push_back('/');
      resolved.append(name.data(), name.size());
      if (!link_lengths_[resolved.size() % link_lengths_.size()]) continue;
      // A profile's targets are resolved already, so there are no chains and no loops.
      if (const auto link = links_.find(resolved); link != links_.end()) {
        resolved = absl::StartsWith(link->second, "/") && link->second != "/" ? link->second : "";
      }
    }
  }
  return resolved.empty() ? "/" : resolved;
}

const Binary* Image::BinaryAt(string_view path) const { return FindOrNull(binaries_, Resolve(path)); }

const ScriptTraits* Image::ScriptAt(string_view path) const { return FindOrNull(scripts_, Resolve(path)); }

const Site* Image::SiteAt(string_view path) const { return FindOrNull(sites_, Resolve(path)); }

const Site* Image::FirstTwinOf(const Site& site) const { return FindOrNull(twins_, &site); }

bool Image::HasScriptBelow(string_view directory) const {
  const std::string prefix = JoinPath(Resolve(directory), "");
  const auto next = scripts_.lower_bound(prefix);
  return next != scripts_.end() && absl::StartsWith(next->first, prefix);
}

bool Image::HasProgramAt(string_view path) const {
  return BinaryAt(path) != nullptr || ScriptAt(path) != nullptr || Contains(profile_.plain_programs(), Resolve(path));
}

Strings Image::SignsAt(string_view path) const {
  const auto file = std::ranges::find(profile_.signed_files(), Resolve(path), &SignedFile::path);
  return file == profile_.signed_files().end() ? Strings() : Strings(file->signs().begin(), file->signs().end());
}

const Strings& Image::LibrariesNamed(const std::string& name) const {
  static const Strings kNone;
  const auto found = libraries_.find(name);
  return found == libraries_.end() ? kNone : found->second;
}

const Site* Image::SiteHolding(string_view path) const {
  while (path.size() > 1) {
    path = DirName(path);
    if (const auto site = sites_.find(path); site != sites_.end()) return site->second;
  }
  return nullptr;
}

ImageVariants ImageVariants::Of(const std::shared_ptr<const Image>& only) {
  ImageVariants variants;
  for (const std::string& architecture : {only->profile().architecture(), only->profile().binary_architecture()}) {
    if (!architecture.empty()) variants.by_architecture.emplace(architecture, only);
  }
  return variants;
}

}  // namespace cudagate::compat

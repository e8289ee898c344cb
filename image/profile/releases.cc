// Finds the releases of cuDNN and TensorRT, which their sonames do not tell apart.
#include "base/paths.h"
#include "compat/facts/names.h"
#include "image/profile/inventory.h"

namespace cudagate::image {
namespace {

using compat::Version;

// pip installs cuDNN under its soname alone. The wheels for two CUDAs overwrite each other, and then it is unknown.
std::optional<Version> ReleaseOfWheel(const Inventory& inventory, string_view library) {
  std::set<std::optional<Version>> releases;
  for (const string_view metadata : inventory.package_metadata) {
    const string_view name = BaseName(metadata);
    if (absl::StartsWith(name, "nvidia_cudnn_cu") && IsWithin(library, JoinPath(DirName(metadata), "nvidia")))
      releases.insert(Version::ParseStart(name.substr(name.find('-') + 1)));
  }
  return releases.size() == 1 ? *releases.begin() : std::nullopt;
}

}  // namespace

void AddReleases(const Inventory& inventory, ImageProfile& profile) {
  // Each takes a search through all packages.
  size_t room = 256;
  for (Binary& binary : *profile.mutable_binaries()) {
    const string_view name = BaseName(binary.path());
    const std::optional<Version> named = compat::VersionInFileName(name);
    if (!named || !StartsWithAny(name, {"libcudnn", "libnvinfer.so"}) || room == 0) continue;
    --room;
    const std::optional<Version> release = named->size() > 1 ? named : ReleaseOfWheel(inventory, binary.path());
    if (release && release->major() == named->major()) binary.set_release(release->Truncated(3).ToString());
  }
}

}  // namespace cudagate::image

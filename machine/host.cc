#include "machine/host.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/file.h"
#include "base/loader_cache.h"
#include "base/paths.h"

namespace cudagate::machine {
namespace {

// Where NVML may be, best first.
Strings NvmlCandidates(const HostFiles& host, const std::string& root) {
  const HostFiles inside{host.Local(root)};
  Strings paths;
  // The second is Talos's, up to 1.12.
  for (const char* cache : {"/etc/ld.so.cache", "/usr/local/glibc/etc/ld.so.cache"}) {
    for (const std::string& path : NativePathsInLoaderCache(inside.Read(cache).value_or(""), kNvmlLibrary)) {
      paths.push_back(CleanPath(root + CleanPath(path)));
    }
  }
  Strings directories = LibraryDirectories(root);
  // Older Bottlerocket's and Talos's, for a cache that is missing or was written before the driver came.
  for (const char* directory : {"usr/lib/nvidia/tesla", "usr/local/lib", "usr/local/glibc/usr/lib"}) {
    directories.push_back(JoinPath(root, directory));
  }
  for (const std::string& directory : directories) paths.push_back(JoinPath(directory, kNvmlLibrary));
  return paths;
}

// The CUDA toolkit's stand-in for linking has NVML's soname, so ldconfig lists it too.
bool IsStub(string_view file) { return BaseName(DirName(file)) == "stubs" || BaseName(file) == "libnvidia-ml.so"; }

}  // namespace

std::optional<std::string> HostFiles::Resolve(string_view path) const {
  Strings ahead;  // The next name is the last.
  const auto prepend = [&](string_view names) {
    const Strings split = absl::StrSplit(names, '/', absl::SkipEmpty());
    ahead.insert(ahead.end(), split.rbegin(), split.rend());
  };
  prepend(path);
  std::string resolved = "/";
  int links_left = 40;  // As in Linux.
  while (!ahead.empty()) {
    const std::string next = CleanPath(JoinPath(resolved, ahead.back()));
    ahead.pop_back();
    std::error_code error;
    const std::filesystem::path target = std::filesystem::read_symlink(Local(next), error);
    if (error == std::errc::invalid_argument) {  // It exists, and is no link.
      resolved = next;
    } else if (error || --links_left < 0) {
      errno = error ? error.value() : ELOOP;
      return std::nullopt;
    } else {
      if (target.is_absolute()) resolved = "/";
      prepend(target.native());
    }
  }
  return resolved;
}

std::optional<std::string> HostFiles::Read(string_view path) const {
  const std::optional<std::string> file = Resolve(path);
  if (!file) return std::nullopt;
  absl::StatusOr<std::string> text = ReadFile(Local(*file));
  return text.ok() ? std::optional(*std::move(text)) : std::nullopt;
}

Strings HostFiles::List(string_view directory) const {
  const std::optional<std::string> resolved = Resolve(directory);
  if (!resolved) return {};
  Strings names;
  std::error_code error;
  for (std::filesystem::directory_iterator item(Local(*resolved), error), end; item != end; item.increment(error)) {
    names.push_back(item->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Strings LibraryDirectories(string_view root) {
  Strings directories;
  for (const char* multiarch : {"usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu"}) {
    // Debian keeps the driver in the second, and links to it once nvidia-alternative is set up.
    directories.insert(directories.end(), {JoinPath(root, multiarch), JoinPath(root, multiarch) + "/nvidia/current"});
  }
  for (const char* directory : {"usr/lib64", "lib64", "usr/lib"}) directories.push_back(JoinPath(root, directory));
  return directories;
}

std::optional<std::string> ResolveInDriver(const HostFiles& host, const std::string& root, const std::string& path) {
  if (root != "/" && IsWithin(path, root)) {
    const HostFiles inside{host.Local(root)};
    if (const auto file = inside.Resolve(absl::StripPrefix(path, root))) return root + *file;
  }
  return host.Resolve(path);
}

std::optional<DriverFiles> FindDriver(const HostFiles& host) {
  // The last is that of GKE's Ubuntu.
  const Strings roots = host.driver_root.empty() ? Strings{"/run/nvidia/driver", kGkeDriverRoot, "/", "/opt/nvidia"}
                                                 : Strings{host.driver_root};
  for (const std::string& name : roots) {
    const std::optional<std::string> root = host.Resolve(name);
    if (!root) continue;
    for (const std::string& path : NvmlCandidates(host, *root)) {
      const std::optional<std::string> file = ResolveInDriver(host, *root, path);
      if (file && !IsStub(*file)) return DriverFiles{*root, *file};
    }
  }
  return std::nullopt;
}

bool HasNvidiaGpu(const HostFiles& host) {
  return std::ranges::any_of(host.List("/sys/bus/pci/devices"), [&](const std::string& address) {
    const std::string device = "/sys/bus/pci/devices/" + address;
    return host.Read(device + "/vendor") == "0x10de\n" &&
           absl::StartsWith(host.Read(device + "/class").value_or(""), "0x03");
  });
}

std::optional<bool> HasDraDriver(const HostFiles& host) {
  constexpr char kRegistry[] = "/var/lib/kubelet/plugins_registry";
  const std::optional<std::string> registry = host.Resolve(kRegistry);
  if ((!registry || access(host.Local(*registry).c_str(), R_OK) != 0) && errno == EACCES) return std::nullopt;
  return std::ranges::any_of(host.List(kRegistry),
                             [](const std::string& name) { return absl::StartsWith(name, "gpu.nvidia.com"); });
}

}  // namespace cudagate::machine

#include "machine/host.h"

#include <unistd.h>

#include <filesystem>

#include "base/file.h"
#include "base/paths.h"

namespace cudagate::machine {

bool HostFiles::Has(string_view path) const { return access(Local(path).c_str(), F_OK) == 0; }

std::optional<std::string> HostFiles::Read(string_view path) const {
  absl::StatusOr<std::string> text = ReadFile(Local(path));
  return text.ok() ? std::optional(*std::move(text)) : std::nullopt;
}

Strings HostFiles::List(string_view directory) const {
  Strings names;
  std::error_code error;
  for (std::filesystem::directory_iterator item(Local(directory), error), end; item != end; item.increment(error)) {
    names.push_back(item->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Strings LibraryDirectories(string_view root) {
  Strings directories;
  for (const char* multiarch : {"usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu"}) {
    // Debian's own links lead through /etc/alternatives, which does not resolve from inside a container.
    directories.insert(directories.end(), {JoinPath(root, multiarch) + "/nvidia/current", JoinPath(root, multiarch)});
  }
  for (const char* directory : {"usr/lib64", "lib64", "usr/lib"}) directories.push_back(JoinPath(root, directory));
  return directories;
}

std::optional<DriverFiles> FindDriver(const HostFiles& host) {
  const Strings roots = host.driver_root.empty() ? Strings{"/run/nvidia/driver", kGkeDriverRoot, "/"}
                                                 : Strings{CleanPath(host.driver_root)};
  for (const std::string& root : roots) {
    for (const std::string& directory : LibraryDirectories(root)) {
      if (host.Has(JoinPath(directory, kNvmlLibrary))) return DriverFiles{root, directory};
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
  if (access(host.Local(kRegistry).c_str(), R_OK) != 0 && errno == EACCES) return std::nullopt;
  return std::ranges::any_of(host.List(kRegistry),
                             [](const std::string& name) { return absl::StartsWith(name, "gpu.nvidia.com"); });
}

}  // namespace cudagate::machine

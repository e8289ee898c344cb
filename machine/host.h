// The node's file system, as the plugin sees it, and where the driver lies in it.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"

namespace cudagate::machine {

inline constexpr char kNvmlLibrary[] = "libnvidia-ml.so.1";
inline constexpr char kGkeDriverRoot[] = "/home/kubernetes/bin/nvidia";

// Every path here is the node's own, such as "/etc/cdi". Links lead where they would on the node, so an absolute one
// starts at the mount point. What cannot be read counts as absent.
struct HostFiles {
  std::string Local(string_view path) const { return absl::StrCat(absl::StripSuffix(mount_point, "/"), path); }
  // The path without links. None if nothing is there, and then errno says why.
  std::optional<std::string> Resolve(string_view path) const;
  bool Has(string_view path) const { return Resolve(path).has_value(); }
  std::optional<std::string> Read(string_view path) const;
  // Sorted names.
  Strings List(string_view directory) const;

  std::string mount_point = "/";
  std::string driver_root;  // Empty to try the GPU Operator's, GKE's and "/".
};

// Paths of the node, without links.
struct DriverFiles {
  std::string root;
  std::string nvml;  // The driver's other libraries lie beside it.
};

// In each root it looks where that root's loader would, and then in the usual directories.
std::optional<DriverFiles> FindDriver(const HostFiles& host);

// Like HostFiles::Resolve, for a path below a driver's root. The links of a containerized driver start at that root.
std::optional<std::string> ResolveInDriver(const HostFiles& host, const std::string& root, const std::string& path);

// Where libraries lie below a root.
Strings LibraryDirectories(string_view root);

// By the PCI bus, so also without a driver.
bool HasNvidiaGpu(const HostFiles& host);

// Whether NVIDIA's DRA driver serves the GPUs; none if the kubelet's directory cannot be read.
std::optional<bool> HasDraDriver(const HostFiles& host);

}  // namespace cudagate::machine

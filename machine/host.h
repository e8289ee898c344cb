// The node's file system, as the plugin sees it, and where the driver lies in it.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"

namespace cudagate::machine {

inline constexpr char kNvmlLibrary[] = "libnvidia-ml.so.1";
inline constexpr char kGkeDriverRoot[] = "/home/kubernetes/bin/nvidia";

// Every path here is the node's own, such as "/etc/cdi". What cannot be read counts as absent.
struct HostFiles {
  std::string Local(string_view path) const { return absl::StrCat(absl::StripSuffix(mount_point, "/"), path); }
  bool Has(string_view path) const;
  std::optional<std::string> Read(string_view path) const;
  // Sorted names.
  Strings List(string_view directory) const;

  std::string mount_point = "/";
  std::string driver_root;  // Empty to try the GPU Operator's, GKE's and "/".
};

struct DriverFiles {
  std::string root;
  std::string libraries;  // The directory with NVML in it.
};

std::optional<DriverFiles> FindDriver(const HostFiles& host);

// Where libraries lie below a root.
Strings LibraryDirectories(string_view root);

// By the PCI bus, so also without a driver.
bool HasNvidiaGpu(const HostFiles& host);

// Whether NVIDIA's DRA driver serves the GPUs; none if the kubelet's directory cannot be read.
std::optional<bool> HasDraDriver(const HostFiles& host);

}  // namespace cudagate::machine

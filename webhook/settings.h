// The settings that the webhook and the inspector must agree on.
#pragma once

#include <string>

#include "absl/time/time.h"
#include "compat/requests.h"
#include "kube/lease.h"

namespace cudagate::webhook {

inline constexpr char kGateName[] = "cudagate.io/inspect";

struct Settings {
  kube::Lease lease{.name = "cudagate-inspector"};
  compat::Mode mode = compat::Mode::kEnforce;
  Strings gpu_resources = {"nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-*"};
  Strings exempt_namespaces;
  Strings plain_http_registries;
  absl::Duration max_hold = absl::Minutes(5);

  // A trailing "*" in `gpu_resources` matches any rest.
  bool IsGpuResource(string_view name) const {
    return std::ranges::any_of(gpu_resources, [&](string_view pattern) {
      return absl::ConsumeSuffix(&pattern, "*") ? absl::StartsWith(name, pattern) : name == pattern;
    });
  }
};

}  // namespace cudagate::webhook

// Which registries may be read, and how they are reached.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "image/source/reference.h"

namespace cudagate::image {

struct Access {
  // "HOST[:PORT][/PATH]", where each part of the host may be a glob. Empty allows all.
  Strings allowed;
  Strings plain_http;  // Registries that may speak HTTP, as loopback ones always may.
  // By registry: "HOST[:PORT][/PREFIX]", tried in order before the registry itself.
  std::map<std::string, Strings> mirrors;
  std::shared_ptr<const std::string> trusted_roots;  // PEM. Null for the system's.
  bool guards_addresses = false;

  // Where to look for an image, in order. An error if its registry is not allowed.
  absl::StatusOr<std::vector<Reference>> SourcesOf(const Reference& reference) const;

  // Whether `origin`, as OriginOf gives it, must not be a local address. Only naming it exactly lifts that.
  bool Guards(const std::string& origin) const;

  // Trusts the authorities in a PEM file beside the system's.
  absl::Status Trust(const std::string& ca_file);
};

}  // namespace cudagate::image

// The clouds whose registries we log in to with our own pod's workload identity.
#pragma once

#include <memory>

#include "image/cloud/surroundings.h"
#include "image/source/credentials.h"

namespace cudagate::image {

struct Cloud {
  // These give null if there is none.
  static const Cloud* Named(string_view name);
  static const Cloud* OfRegistry(string_view host);

  const char* name;   // As in the chart's registries.cloud.
  const char* right;  // What the identity must be granted.
  bool (*has_registry)(string_view host);
  // The login asks nobody until a credential is needed.
  std::shared_ptr<Login> (*new_login)(Surroundings);
};

template <typename CloudLogin>
std::shared_ptr<Login> NewLogin(Surroundings surroundings) {
  return std::make_shared<CloudLogin>(std::move(surroundings));
}

// Each part of a glob stands for one part of the host, and a host with a port matches none.
bool MatchesAnyHost(string_view host, std::initializer_list<string_view> globs);

extern const Cloud kAws;
extern const Cloud kAzure;
extern const Cloud kGoogle;

}  // namespace cudagate::image

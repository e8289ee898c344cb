#include "image/cloud/cloud.h"

namespace cudagate::image {
namespace {

constexpr const Cloud* kClouds[] = {&kAws, &kAzure, &kGoogle};

const Cloud* FirstCloud(const std::function<bool(const Cloud*)>& matches) {
  const auto* const found = std::ranges::find_if(kClouds, matches);
  return found == std::end(kClouds) ? nullptr : *found;
}

}  // namespace

bool MatchesAnyHost(string_view host, std::initializer_list<string_view> globs) {
  return std::ranges::any_of(globs, [&](string_view glob) { return Pattern::Parse(glob).MatchesHost(host); });
}

const Cloud* Cloud::Named(string_view name) {
  return FirstCloud([&](const Cloud* cloud) { return cloud->name == name; });
}

const Cloud* Cloud::OfRegistry(string_view host) {
  return FirstCloud([&](const Cloud* cloud) { return cloud->has_registry(host); });
}

}  // namespace cudagate::image

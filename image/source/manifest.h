// Indexes and manifests. Everything that is named by a digest is checked against it here.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "image/source/content.h"
#include "image/source/store.h"

namespace cudagate::image {

struct Variant {
  bool MayBeOneOf(const std::set<std::string>& architectures) const {
    return architecture.empty() || architectures.contains(architecture);
  }

  std::string architecture;  // Empty for a lone manifest, whose config tells.
  Digest digest;
};

struct Resolution {
  static Resolution OfLone(const Digest& manifest) { return {manifest, {{"", manifest}}}; }

  bool IsIndex() const { return variants.front().digest != top; }

  // In hexadecimal: all by which a node may know the image.
  Strings Digests() const {
    Strings digests = {top.hex()};
    for (const Variant& variant : variants) AppendNew(digests, variant.digest.hex());
    return digests;
  }

  Digest top;
  std::vector<Variant> variants;  // Linux only, one an architecture, never empty.
};

absl::StatusOr<Resolution> Resolve(Store& store);
absl::StatusOr<Resolution> Resolve(Store& store, const Digest& top);

absl::StatusOr<std::string> ReadVerified(Store& store, DocumentKind kind, const Digest& digest);

// The content reads from `store`, which must outlive it.
absl::StatusOr<Content> OpenVariant(Store& store, const Digest& digest);

}  // namespace cudagate::image

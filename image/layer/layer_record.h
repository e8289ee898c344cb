// A layer's entries as bytes, and the place where they are kept between scans.
#pragma once

#include <optional>
#include <string>

#include "image/layer/layer.h"

namespace cudagate::image {

// Implementations are thread-safe. Their failures are misses.
class LayerCache {
 public:
  virtual ~LayerCache() = default;

  virtual std::optional<std::string> Find(const std::string& digest) = 0;
  virtual void Put(const std::string& digest, const std::string& record) = 0;
};

// None for a layer with so many entries that its record would be too large to keep.
std::optional<std::string> EncodeLayer(const Entries& entries);

// DataLoss for what is no record.
absl::StatusOr<Entries> DecodeLayer(const std::string& record, Budget& budget);

}  // namespace cudagate::image

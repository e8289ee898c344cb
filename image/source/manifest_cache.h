// The manifests that this process has fetched, since Docker Hub counts each GET of one as a pull. Thread-safe.
#pragma once

#include <memory>
#include <mutex>

#include "base/cache.h"
#include "image/source/reference.h"

namespace cudagate::image {

class ManifestCache {
 public:
  struct Entry {
    void Keep(const std::string& manifest) {
      if (manifest.size() <= size_t{64} << 10) text = manifest;  // Enough for the 127 layers that Docker allows.
    }

    std::mutex mutex;  // Guards `text`, and is held while that is fetched.
    std::optional<std::string> text;
  };

  // A manifest serves only the registry that it came from, since any other may claim to have any digest.
  std::shared_ptr<Entry> EntryOf(const std::string& registry, const Digest& digest) {
    return entries_.FindOrAdd(registry + digest.hex(), [] { return std::make_shared<Entry>(); });
  }

 private:
  Cache<std::shared_ptr<Entry>> entries_{500, absl::Hours(6)};
};

}  // namespace cudagate::image

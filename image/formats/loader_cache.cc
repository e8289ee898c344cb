#include "image/formats/loader_cache.h"

#include "image/formats/bytes.h"

namespace cudagate::image {

std::vector<std::pair<string_view, string_view>> ReadLoaderCache(string_view cache) {
  struct CacheEntry {
    uint32_t flags;
    uint32_t soname;
    uint32_t path;
    uint32_t unused[3];
  };
  constexpr uint64_t kCountOffset = 20;
  constexpr uint64_t kHeaderSize = 48;
  cache = Slice(cache, cache.find("glibc-ld.so.cache1.1"));
  const uint64_t count = Load<uint32_t>(cache, kCountOffset).value_or(0);
  std::vector<std::pair<string_view, string_view>> entries;
  for (const CacheEntry& entry : LoadAll<CacheEntry>(Slice(cache, kHeaderSize, count * sizeof(CacheEntry)))) {
    entries.emplace_back(CStringAt(cache, entry.soname), CStringAt(cache, entry.path));
  }
  return entries;
}

}  // namespace cudagate::image

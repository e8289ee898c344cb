#include "base/loader_cache.h"

#include <cstdint>
#include <cstring>

namespace cudagate {
namespace {

struct CachedLibrary {
  uint32_t flags;
  string_view soname;
  string_view path;
};

std::vector<CachedLibrary> CachedLibraries(string_view cache) {
  struct Header {
    char magic[20];
    uint32_t count;
    uint32_t unused[6];
  } header{};
  struct Entry {
    uint32_t flags;
    uint32_t soname;
    uint32_t path;
    uint32_t unused[3];
  } entry{};
  cache = absl::ClippedSubstr(cache, cache.find("glibc-ld.so.cache1.1"));
  string_view unread = cache;
  const auto take = [&](auto& value) {
    if (unread.size() < sizeof(value)) return false;
    std::memcpy(&value, unread.data(), sizeof(value));
    unread.remove_prefix(sizeof(value));
    return true;
  };
  const auto text_at = [&](uint32_t offset) {
    constexpr size_t kLongestPath = 4096;
    const string_view rest = absl::ClippedSubstr(cache, offset, kLongestPath);
    const size_t end = rest.find('\0');
    return end == string_view::npos ? string_view() : rest.substr(0, end);
  };
  std::vector<CachedLibrary> libraries;
  if (!take(header)) return libraries;
  while (libraries.size() < header.count && take(entry)) {
    libraries.push_back({entry.flags, text_at(entry.soname), text_at(entry.path)});
  }
  return libraries;
}

}  // namespace

std::vector<std::pair<string_view, string_view>> ReadLoaderCache(string_view cache) {
  std::vector<std::pair<string_view, string_view>> entries;
  for (const CachedLibrary& library : CachedLibraries(cache)) entries.emplace_back(library.soname, library.path);
  return entries;
}

Strings NativePathsInLoaderCache(string_view cache, string_view soname) {
  // glibc's FLAG_AARCH64_LIB64 and FLAG_X8664_LIB64, within FLAG_REQUIRED_MASK.
#if defined(__aarch64__)
  constexpr uint32_t kNative = 0x0a00;
#else
  constexpr uint32_t kNative = 0x0300;
#endif
  Strings paths;
  for (const CachedLibrary& library : CachedLibraries(cache)) {
    if ((library.flags & 0xff00) == kNative && library.soname == soname) paths.emplace_back(library.path);
  }
  return paths;
}

}  // namespace cudagate

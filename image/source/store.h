// Where manifests and blobs come from. What a store returns is not verified: see manifest.h.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "image/source/reference.h"

namespace cudagate::image {

// Marks the OutOfRange error of a scan that has passed its time limit.
inline constexpr char kOutOfTime[] = "out of time";

inline constexpr size_t kLargestDocument = size_t{4} << 20;

// A registry keeps the last two among its blobs, but they have a manifest's limits.
enum class DocumentKind { kManifest, kConfig, kArtifact };

// One repository. Implementations are thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  // The index or manifest that the reference names.
  virtual absl::StatusOr<std::string> ReadTop() = 0;
  virtual absl::StatusOr<std::string> ReadDocument(DocumentKind kind, const Digest& digest) = 0;
  virtual absl::Status ReadBlob(const Digest& digest, const ByteSink& sink) = 0;
};

}  // namespace cudagate::image

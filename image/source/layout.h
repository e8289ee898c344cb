// An OCI image layout on disk.
#pragma once

#include <string>

#include "image/source/store.h"

namespace cudagate::image {

class Layout : public Store {
 public:
  // `location` is DIR or DIR:TAG. The tag may be left out if there is only one.
  explicit Layout(const std::string& location);

  absl::StatusOr<std::string> ReadTop() override;
  absl::StatusOr<std::string> ReadDocument(DocumentKind kind, const Digest& digest) override;
  absl::Status ReadBlob(const Digest& digest, const ByteSink& sink) override;

 private:
  std::string directory_;
  std::string tag_;
};

}  // namespace cudagate::image

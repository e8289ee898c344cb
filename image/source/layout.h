// An OCI image layout on disk, as a directory or in a tar file.
#pragma once

#include <string>

#include "image/source/store.h"

namespace cudagate::image {

class Layout : public Store {
 public:
  // `location` is DIR or DIR:TAG. The tag may be left out if there is only one image.
  explicit Layout(const std::string& location);
  // The same with FILE for DIR.
  static absl::StatusOr<Layout> InArchive(const std::string& location);

  absl::StatusOr<std::string> ReadTop() override;
  absl::StatusOr<std::string> ReadDocument(DocumentKind kind, const Digest& digest) override;
  absl::Status ReadBlob(const Digest& digest, const ByteSink& sink) override;

 private:
  // Takes a path within the layout.
  using FileReader = std::function<absl::Status(const std::string&, const ByteSink&)>;

  Layout(FileReader read, std::string tag, std::string usage)
      : read_(std::move(read)), tag_(std::move(tag)), usage_(std::move(usage)) {}

  FileReader read_;
  std::string tag_;
  std::string usage_;
};

}  // namespace cudagate::image

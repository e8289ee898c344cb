// The images of pods: from the cluster's CudaImages, else from the user's cache, else by a scan as the user.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "cli/input/subject.h"
#include "image/source/registry.h"
#include "cluster/catalog.h"
#include "cluster/stored_images.h"

namespace cudagate::cli {

class ImageReader {
 public:
  struct Options {
    std::optional<kube::Client> client;
    std::set<std::string> architectures;
    Strings users_plain_http;
    Strings clusters_plain_http;  // The cluster cannot consent for the user, so these get no credentials.
  };

  explicit ImageReader(Options options);

  // An image that cannot be read has a `problem`, and perhaps the variants that its tag last named in the cluster.
  webhook::ImageStates ImagesOf(const Subject& subject);

  // Also oci:, docker-archive: and dir:, which only the command line may name.
  webhook::ImageState ReadAnywhere(const std::string& name);

 private:
  absl::StatusOr<compat::ImageVariants> FromRegistry(const image::Reference& reference);
  absl::StatusOr<compat::ImageVariants> FromFiles(const std::string& name) const;
  std::shared_ptr<const compat::Image> FindProfile(const image::Digest& digest);
  // For a user whom the registry does not answer. `state` has that problem, and gains what the cluster has stored.
  void FallBackOnCluster(const image::Reference& reference, webhook::ImageState& state);
  const webhook::ImageState& Read(const std::string& name);

  const Options options_;
  std::optional<webhook::Profiles> stored_;
  std::optional<std::vector<webhook::StoredImage>> listed_;
  std::map<std::string, webhook::ImageState> read_;
  std::map<std::string, absl::Status> outages_;  // So that a registry out of reach is waited for only once.
};

}  // namespace cudagate::cli

#include "cli/image_reader.h"

#include "cli/docker_config.h"
#include "cli/load.h"
#include "cli/profile_cache.h"
#include "image/manifest.h"

namespace cudagate::cli {
namespace {

webhook::ImageState StateOf(const std::string& name, const absl::StatusOr<compat::ImageVariants>& variants) {
  return {.variants = variants.value_or(compat::ImageVariants()), .identity = name, .problem = variants.status()};
}

}  // namespace

ImageReader::ImageReader(Options options) : options_(std::move(options)) {
  if (options_.client) stored_.emplace(*options_.client);
}

webhook::ImageStates ImageReader::ImagesOf(const Subject& subject) {
  webhook::ImageStates images;
  for (const webhook::GpuContainer& container : subject.pod.containers) {
    const auto running = subject.running_images.find(container.spec.name);
    if (running != subject.running_images.end()) {
      images.push_back(Read(running->second));
    } else if (container.never_pulled) {
      images.push_back({.problem = absl::FailedPreconditionError("with imagePullPolicy Never, only the node has it")});
    } else {
      images.push_back(Read(container.image));
    }
  }
  return images;
}

webhook::ImageState ImageReader::ReadAnywhere(const std::string& name) {
  return NamesFiles(name) ? StateOf(name, FromFiles(name)) : Read(name);
}

const webhook::ImageState& ImageReader::Read(const std::string& name) {
  const auto [entry, added] = read_.try_emplace(name);
  if (added) entry->second = StateOf(name, FromRegistry(name));
  return entry->second;
}

std::shared_ptr<const compat::Image> ImageReader::FindProfile(const image::Digest& digest) {
  const auto stored = stored_ ? stored_->Load(digest, absl::InfiniteFuture()).value_or(nullptr) : nullptr;
  return stored ? stored : FindCachedProfile(digest);
}

absl::StatusOr<compat::ImageVariants> ImageReader::FromRegistry(const std::string& name) {
  ASSIGN_OR_RETURN(const image::Reference reference, image::Reference::Parse(name));
  if (const auto known = reference.digest ? FindProfile(*reference.digest) : nullptr)
    return compat::ImageVariants::Of(known);

  RETURN_IF_ERROR(outages_[reference.registry]);
  image::RegistryOptions as_user{.credentials = UserCredentials(reference),
                                 .access = {.plain_http = options_.users_plain_http}};
  if (as_user.credentials.empty())
    std::ranges::copy(options_.clusters_plain_http, std::back_inserter(as_user.access.plain_http));
  image::Registry registry(reference, as_user);
  const absl::StatusOr<image::Resolution> resolution = image::Resolve(registry);
  if (absl::IsUnavailable(resolution.status()) || absl::IsDeadlineExceeded(resolution.status()))
    outages_[reference.registry] = resolution.status();
  RETURN_IF_ERROR(resolution.status());
  compat::ImageVariants variants;
  for (const auto& [architecture, digest] : resolution->variants) {
    std::shared_ptr<const compat::Image> image;
    if (architecture.empty() || options_.architectures.contains(architecture)) {
      image = FindProfile(digest);
      if (!image) {
        ASSIGN_OR_RETURN(ImageProfile profile, ScanShowingProgress(image::OpenVariant(registry, digest)));
        CacheProfile(digest, profile);
        image = std::make_shared<const compat::Image>(std::move(profile));
      }
    }
    if (architecture.empty()) return compat::ImageVariants::Of(image);
    variants.by_architecture[architecture] = image;
  }
  return variants;
}

absl::StatusOr<compat::ImageVariants> ImageReader::FromFiles(const std::string& name) const {
  compat::ImageVariants variants;
  for (const std::string& architecture : options_.architectures) {
    ASSIGN_OR_RETURN(const LoadedImage loaded, LoadImage({.image = name, .platform = architecture}));
    for (const auto& [offered, image] : loaded.variants.by_architecture) {
      if (auto& known = variants.by_architecture[offered]; !known) known = image;
    }
  }
  return variants;
}

}  // namespace cudagate::cli

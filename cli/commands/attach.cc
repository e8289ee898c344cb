// cudagate attach
#include "cli/commands/commands.h"
#include "cli/images/docker_config.h"
#include "cli/images/image_reader.h"
#include "cli/images/load.h"
#include "cli/report/output.h"
#include "image/profile/attachment.h"

namespace cudagate::cli {
namespace {

absl::StatusOr<Json::array_t> AttachToVariants(const ImageFlags& flags) {
  ASSIGN_OR_RETURN(const std::string wanted, ArchitectureOfPlatform(flags.platform));
  ASSIGN_OR_RETURN(const image::Reference reference, image::Reference::Parse(flags.image));
  image::Registry registry(
      reference,
      {.credentials = UserCredentials(reference), .access = {.plain_http = flags.plain_http}, .pushes = true});
  ASSIGN_OR_RETURN(const image::Resolution resolution, image::Resolve(registry));
  Json::array_t attached;
  for (const image::Variant& variant : resolution.variants) {
    if (!wanted.empty() && !variant.MayBeOneOf({wanted})) continue;
    ASSIGN_OR_RETURN(const ImageProfile profile, ScanUnlessCached(registry, variant.digest));
    const absl::StatusOr<image::Digest> artifact = image::AttachProfile(registry, variant.digest, profile);
    RETURN_IF_ERROR(Within("pushing", artifact.status()));
    attached.push_back({{"architecture", profile.architecture()},
                        {"manifest", variant.digest.ToString()},
                        {"artifact", artifact->ToString()}});
  }
  if (attached.empty()) return absl::NotFoundError("the image has no variant for linux/" + wanted);
  return attached;
}

}  // namespace

int Attach(const ImageFlags& image) {
  if (NamesFiles(image.image))
    return Complain(absl::InvalidArgumentError("push the image first, and give its name in the registry"), kExitUsage);
  if (const absl::Status usage = CheckUsage(image); !usage.ok()) return Complain(usage, kExitUsage);
  const absl::StatusOr<Json::array_t> attached = AttachToVariants(image);
  if (!attached.ok()) return Complain(Within("cannot attach a profile", WithTlsHint(attached.status())), kExitUnknown);
  if (image.output == "json") {
    PrintJson({{"attached", *attached}});
    return kExitRuns;
  }
  for (const Json& one : *attached)
    PrintLine(absl::StrCat("Attached the profile of linux/", StringAt(one, "architecture"), " to ",
                           StringAt(one, "manifest")));
  return kExitRuns;
}

}  // namespace cudagate::cli

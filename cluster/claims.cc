#include "cluster/claims.h"

#include "absl/strings/ascii.h"

#include "kube/objects.h"

namespace cudagate::cluster {

std::pair<std::string, std::string> SourceOfClaim(const Json& claim) {
  if (const std::string& own = StringAt(claim, "resourceClaimName"); !own.empty()) return {"ResourceClaim", own};
  return {"ResourceClaimTemplate", StringAt(claim, "resourceClaimTemplateName")};
}

bool SourceBringsGpu(const Json& source, const std::string& request, const Strings& gpu_classes) {
  const Json& outer = At(source, "spec");
  const Json& spec = outer.contains("spec") ? At(outer, "spec") : outer;
  const auto names_gpu = [&](const Json& one) { return Contains(gpu_classes, StringAt(one, "deviceClassName")); };
  return std::ranges::any_of(ArrayAt(spec, "devices", "requests"), [&](const Json& one) {
    // With a fallback on other devices, the pod is not bound to meet a GPU.
    const Json::array_t& choices = ArrayAt(one, "firstAvailable");
    return IsOneOf(request, {"", StringAt(one, "name")}) &&
           (names_gpu(one) || names_gpu(At(one, "exactly")) ||
            (!choices.empty() && std::ranges::all_of(choices, names_gpu)));
  });
}

std::shared_ptr<const Json> Claims::Read(const std::string& path, absl::Time deadline) {
  if (auto known = objects_.Find(path)) return *known;
  static const JsonShape kShape =
      JsonShape::Of({"preferredVersion", "spec.devices.requests", "spec.spec.devices.requests"});
  const absl::StatusOr<Json> object = client_.Until(deadline).Get(path, kShape);
  if (!object.ok() && !absl::IsNotFound(object.status())) on_error_(path, object.status());
  auto shared = std::make_shared<const Json>(object.value_or(Json()));
  if (object.ok()) objects_.Put(path, shared);
  return shared;
}

bool Claims::BringsGpu(const std::string& name_space, const Json& claim, const std::string& request,
                       absl::Time deadline) {
  const std::string api = StringAt(*Read("/apis/resource.k8s.io", deadline), "preferredVersion", "groupVersion");
  const auto [kind, name] = SourceOfClaim(claim);
  if (api.empty() || name.empty()) return false;
  const std::string path = kube::PathOf(api, absl::AsciiStrToLower(kind) + "s", name_space, name);
  return SourceBringsGpu(*Read(path, deadline), request, settings_.gpu_device_classes);
}

}  // namespace cudagate::cluster

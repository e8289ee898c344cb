#include "kube/lease.h"

#include "absl/time/clock.h"
#include "kube/objects.h"

namespace cudagate::kube {
namespace {

constexpr char kLeaseApi[] = "coordination.k8s.io/v1";

}  // namespace

absl::Status Lease::Renew(const Client& client, const std::string& holder, absl::Time now,
                          absl::Duration duration) const {
  const Json spec = {{"holderIdentity", holder},
                     {"leaseDurationSeconds", absl::ToInt64Seconds(duration)},
                     {"renewTime", FormatMicroTime(now)}};
  const Json object = {{"apiVersion", kLeaseApi}, {"kind", "Lease"}, {"metadata", {{"name", name}}}, {"spec", spec}};
  return client.Patch(PathOf(kLeaseApi, "leases", name_space, name), PatchType::kApply, object).status();
}

absl::Status Lease::Release(const Client& client, const std::string& holder) const {
  const std::string path = PathOf(kLeaseApi, "leases", name_space, name);
  ASSIGN_OR_RETURN(const Json object, client.Get(path));
  if (StringAt(object, "spec", "holderIdentity") != holder) return absl::OkStatus();
  const Json patch = {{"metadata", {{"resourceVersion", At(object, "metadata", "resourceVersion")}}},
                      {"spec", {{"holderIdentity", nullptr}, {"renewTime", nullptr}}}};
  return client.Patch(path, PatchType::kMerge, patch).status();
}

std::string Lease::Collection() const {
  return PathOf(kLeaseApi, "leases", name_space) + "?fieldSelector=" + UrlEscape("metadata.name=" + name);
}

absl::Time Lease::ExpiryOf(const Json& object) {
  return TimeOf(At(object, "spec", "renewTime")) + absl::Seconds(AsInteger(At(object, "spec", "leaseDurationSeconds")));
}

}  // namespace cudagate::kube

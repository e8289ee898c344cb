#include "webhook/review.h"

#include "absl/strings/escaping.h"
#include "cluster/metrics.h"
#include "policy/pod.h"

namespace cudagate::webhook {
namespace {

// Most of a review is managedFields and the old object.
JsonShape ReviewShape() {
  Strings fields = policy::PodFields();
  std::ranges::move(policy::WorkloadFields(), std::back_inserter(fields));
  fields.emplace_back("target.name");  // A Binding's.
  return JsonShape::Of(fields).Below("object", {"uid", "namespace", "dryRun"}).Below("request", {});
}

}  // namespace

serve::Response ServeReview(const std::string& body, const std::function<Answer(const Review&)>& answer) {
  static const JsonShape kShape = ReviewShape();
  const Json review = ParseJsonParts(body, kShape).value_or(Json());
  const Json& request = At(review, "request");
  if (StringAt(request, "uid").empty()) {
    cluster::CountFailOpen(cluster::FailOpen::kBadRequest);
    return {400, "not an AdmissionReview\n"};
  }
  Answer result = answer({StringAt(request, "namespace"), At(request, "object"), At(request, "dryRun") == true});
  Json response;
  response["uid"] = At(request, "uid");
  response["allowed"] = result.denial.empty();
  if (!result.denial.empty()) response["status"] = {{"code", 403}, {"message", result.denial}};
  for (const std::string& warning : result.warnings) response["warnings"].push_back("cudagate: " + Printable(warning));
  if (!result.patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = absl::Base64Escape(Dump(std::move(result.patch)));
  }
  return {
      200,
      absl::StrCat(R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":)", Dump(response), "}"),
      {{"Content-Type", "application/json"}}};
}

}  // namespace cudagate::webhook

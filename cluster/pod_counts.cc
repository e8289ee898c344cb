#include "cluster/pod_counts.h"

#include "cluster/metrics.h"
#include "serve/log.h"

namespace cudagate::cluster {
namespace {

const char* VerdictLabel(const Decided& decided, const policy::Explanation& explanation) {
  if (decided.decision->Denies()) return "fails";
  const auto unread = [](const ImageState& image) { return image.IsOpen() || !image.resolved; };
  if (explanation.IsTooIntricate() || std::ranges::any_of(decided.images, unread)) return "unknown";
  return explanation.warnings.empty() ? "runs" : "warns";
}

}  // namespace

void CountPod(const policy::Pod& pod, const Decided& decided, const policy::Explanation& explanation) {
  if (decided.images.empty()) return;
  if (!decided.grounds.tags_are_fresh) {
    CountUnjudged(FailOpen::kUnconfirmedTag);
    serve::LogWarning("admitting a pod: its registry did not say in time what the tag names",
                      {{"pod", pod.DisplayName()}});
    return;
  }
  if (decided.decision->Denies() && !decided.grounds.fleet_is_current && pod.annotation_errors.empty()) {
    CountUnjudged(FailOpen::kStaleFleet);
    serve::LogWarning("admitting a pod: our view of the nodes may be stale", {{"pod", pod.DisplayName()}});
    return;
  }
  if (explanation.IsTooIntricate() && !decided.decision->Denies()) CountFailOpen(FailOpen::kTooIntricate);
  OwnMetrics().Count(kVerdicts, {{"verdict", VerdictLabel(decided, explanation)}});
  for (const auto& [code, severity] : explanation.findings)
    OwnMetrics().Count(kFindings, {{"code", code}, {"severity", severity}});
}

}  // namespace cudagate::cluster

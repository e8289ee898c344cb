#include "cluster/metrics.h"

namespace cudagate::webhook {
namespace {

// In the order of FailOpen.
constexpr const char* kFailOpenNames[] = {"inspector-down", "unreadable-image", "hold-expired", "not-held",
                                          "too-intricate",  "overdue",          "not-ready",    "stale-fleet",
                                          "binding-error",  "round-spent",      "bad-request"};

}  // namespace

serve::Metrics& OwnMetrics() {
  static serve::Metrics& metrics = *[] {
    auto* made = new serve::Metrics;  // Outlives every thread.
    for (const char* reason : kFailOpenNames) made->Count(kFailedOpen, {{"reason", reason}}, 0);
    for (const char* verdict : {"runs", "warns", "fails", "unknown"}) made->Count(kVerdicts, {{"verdict", verdict}}, 0);
    return made;
  }();
  return metrics;
}

void CountFailOpen(FailOpen reason) {
  OwnMetrics().Count(kFailedOpen, {{"reason", kFailOpenNames[static_cast<size_t>(reason)]}});
}

void CountUnjudged(FailOpen reason) {
  CountFailOpen(reason);
  OwnMetrics().Count(kVerdicts, {{"verdict", "unknown"}});
}

void CountLookup(const char* cache, bool hit) {
  OwnMetrics().Count(kCacheLookups, {{"cache", cache}, {"result", hit ? "hit" : "miss"}});
}

void NoteError(const char* what, const absl::Status& error, string_view subject) {
  if (error.ok()) return;
  serve::LogWarning(absl::StrCat("cannot ", what), {{"subject", subject}, {"error", error.message()}});
  OwnMetrics().Count(kErrors, {{"action", what}});
}

void NoteWatchError(const absl::Status& error) { NoteError("watch", error); }

serve::Response AnswerMonitoring(const serve::Request& request, bool healthy, bool ready) {
  return request.Path() == "/metrics" ? OwnMetrics().Serve() : serve::AnswerProbe(request, healthy, ready);
}

}  // namespace cudagate::webhook

// Releases, fails or warns one pod whose images are known, or are not worth waiting for. Thread-safe.
#pragma once

#include <optional>

#include "cluster/view.h"
#include "inspector/collector.h"
#include "serve/work_queue.h"

namespace cudagate::inspector {

class Settler {
 public:
  // `view` must outlive it.
  Settler(cluster::View& view, const policy::InspectorSettings& settings)
      : view_(view),
        pod_writer_(view.client.WritingAtMost(settings.writes_per_second)),
        event_writer_(view.client.WritingAtMost(settings.writes_per_second)),
        collector_(event_writer_, view.profiles, settings, view.clock) {}

  // Returns when to look at the pod again, or none if it is done.
  std::optional<absl::Time> Settle(const std::shared_ptr<const policy::Pod>& pod, const cluster::ImageStates& images);

  absl::Time Deadline(const policy::Pod& pod) const { return pod.created + view_.settings.max_hold; }

 private:
  enum class Attempt { kFailedIt, kStaleFleet, kRoundSpent };

  absl::StatusOr<Attempt> TryToFail(const policy::Pod& pod, const cluster::Decided& decided,
                                    const std::string& cause) const;
  std::optional<absl::Time> KeepHeld(const policy::Pod& pod, const absl::StatusOr<Attempt>& attempt,
                                     const std::string& cause) const;
  absl::Status Release(const policy::Pod& pod, const policy::Steering& steering) const;
  std::optional<absl::Time> RetryTime(const policy::Pod& pod, const absl::Status& error) const;
  void Report(const policy::Pod& pod, const cluster::ImageStates& images, const policy::Explanation& explanation);

  cluster::View& view_;
  const kube::Client pod_writer_;
  const kube::Client event_writer_;
  Collector collector_;
  serve::WorkQueue reporters_{4};  // Apart, so that no pod waits for another's events.
};

}  // namespace cudagate::inspector

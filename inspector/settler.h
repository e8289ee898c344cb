// Releases, fails or warns one pod whose images are known, or are not worth waiting for. Thread-safe.
#pragma once

#include "serve/work_queue.h"
#include "cluster/cluster.h"
#include "inspector/collector.h"

namespace cudagate::webhook {

class Settler {
 public:
  // `cluster` must outlive it.
  Settler(Cluster& cluster, const InspectorSettings& settings)
      : cluster_(cluster),
        pod_writer_(cluster.client().WritingAtMost(settings.writes_per_second)),
        event_writer_(cluster.client().WritingAtMost(settings.writes_per_second)),
        collector_(event_writer_, cluster.profiles(), settings) {}

  // Returns when to look at the pod again, which is the infinite future if it is done.
  absl::Time Settle(const std::shared_ptr<const Pod>& pod, const ImageStates& images);

  absl::Time Deadline(const Pod& pod) const { return pod.created + cluster_.settings().max_hold; }

 private:
  // None if the pod is to be released all the same.
  std::optional<absl::Time> Reject(const Pod& pod, const ImageStates& images, const Decision& decision) const;
  void Report(const Pod& pod, const ImageStates& images, const Decision& decision);

  Cluster& cluster_;
  const kube::Client pod_writer_;
  const kube::Client event_writer_;
  Collector collector_;
  serve::WorkQueue reporters_{4};  // Apart, so that no pod waits for another's events.
};

}  // namespace cudagate::webhook

// The webhooks. Whatever goes wrong in them admits the pod. Thread-safe.
#pragma once

#include "serve/work_queue.h"
#include "cluster/cluster.h"
#include "webhook/inspector_watch.h"
#include "webhook/review.h"

namespace cudagate::webhook {

class Admission {
 public:
  Admission(const kube::Client& client, Settings settings)
      : cluster_(client, std::move(settings)), inspector_(client, cluster_.settings()) {}

  bool IsReady() const { return cluster_.IsSynced() && inspector_.IsSynced(); }
  serve::Response Serve(const serve::Request& request);

 private:
  struct Assessment {
    ImageStates images;
    std::shared_ptr<const Decision> decision;
  };

  Assessment Assess(const Pod& pod, absl::Time deadline);
  Answer Mutate(const Review& review);
  Answer Validate(const Review& review);
  Answer Deny(const Pod& pod, const ImageStates& images, const Decision& decision, bool dry_run);
  Answer WarnOfWorkload(const Review& review);
  Answer CheckBinding(const Review& review);
  void FailAfterBinding(const Pod& judged, const std::string& cause);

  Cluster cluster_;
  InspectorWatch inspector_;
  Cache<bool> recently_posted_{1000, absl::Seconds(30)};
  serve::WorkQueue background_{8};
};

// The JSON Patch that gives `pod` these expressions, and our gate if `hold`.
Json::array_t CreationPatch(const Json& pod, const Steering& steering, bool hold);

}  // namespace cudagate::webhook

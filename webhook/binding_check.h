// The last check, when the scheduler has chosen a node. A pod that cannot run there is failed. Thread-safe.
#pragma once

#include "cluster/view.h"
#include "serve/work_queue.h"
#include "webhook/review.h"

namespace cudagate::webhook {

class BindingCheck {
 public:
  // `view` must outlive it.
  explicit BindingCheck(cluster::View& view) : view_(view) {}

  Answer Check(const Review& binding);

 private:
  Answer Refuse(const kube::Client& client, const policy::Pod& pod, const cluster::ImageStates& images,
                const std::string& cause);
  std::string NameFittingNodes(policy::Pod pod, const cluster::ImageStates& images);

  cluster::View& view_;
  serve::WorkQueue background_{8};
};

}  // namespace cudagate::webhook

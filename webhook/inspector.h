// Reads the images of pending GPU pods. It releases or fails those that are held, and warns the others.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "serve/lifecycle.h"
#include "webhook/cluster.h"
#include "webhook/scans.h"

namespace cudagate::webhook {

// Runs until it is destroyed. Two at once do no harm, as during an upgrade.
class Inspector {
 public:
  Inspector(const kube::Client& client, Settings settings, std::string identity);

  bool IsAlive() const { return pulse_.BeatWithin(absl::Minutes(1)); }
  // Once the Lease is taken, the webhook starts to hold pods.
  bool IsReady() const { return lease_taken_; }

 private:
  struct Tracked {
    std::shared_ptr<const Pod> pod;
    absl::Time not_before = absl::InfinitePast();  // The infinite future while it is being settled, and afterwards.
    absl::Time seen = absl::Now();                 // Its tags must have been resolved since.
    bool pending = true;                           // False once it has left the watch.
  };

  void Track(const std::string& key, const Json& object);
  void Untrack(const std::string& key);
  void Advance();
  // Asks for what is missing. False while it is worth waiting for.
  bool ImagesAreSettled(ImageStates& images);
  // Returns when to look at the pod again.
  absl::Time Settle(const Pod& pod, const ImageStates& images);
  void Report(const Pod& pod, const ImageStates& images, const Decision& decision) const;
  absl::Time Deadline(const Pod& pod) const { return pod.created + cluster_.settings().max_hold; }
  void KeepLease(const std::stop_token& stop);

  Cluster cluster_;
  Scans scans_;
  const std::string identity_;
  serve::Pulse pulse_;
  std::atomic<bool> lease_taken_ = false;
  std::mutex mutex_;  // Guards tracked_.
  std::map<std::string, Tracked> tracked_;
  serve::WorkQueue writers_{16};
  kube::Watcher pods_;
  std::jthread loop_;
  std::jthread lease_keeper_;
};

}  // namespace cudagate::webhook

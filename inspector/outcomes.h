// Follows GPU containers once they have a node, and has each one's outcome recorded.
#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "inspector/outcome_recorder.h"
#include "serve/work_queue.h"

namespace cudagate::inspector {

// Runs until it is destroyed.
class Outcomes {
 public:
  // `view` must outlive it.
  explicit Outcomes(cluster::View& view);

 private:
  struct Followed {
    Trial trial;
    std::optional<absl::Time> recorded_ending;
    bool has_lasted = false;
  };

  void Follow(const std::string& key, const Json& object);
  void Forget(const std::string& key);
  void RecordThoseThatLast();
  // These need the mutex.
  bool RunsOnAnotherNode(const Trial& trial) const;
  void RecordLater(Trial trial);

  cluster::View& view_;
  OutcomeRecorder recorder_{view_};
  std::mutex mutex_;                                       // Guards followed_.
  std::map<std::string, std::vector<Followed>> followed_;  // By pod, with one for each GPU container.
  serve::WorkQueue recorders_{8, 4};
  kube::Watcher pods_;
  std::jthread loop_;
};

}  // namespace cudagate::inspector

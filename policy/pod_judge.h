// The judge for a whole pod, with memory: replicas of one workload are analysed once.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/cache.h"
#include "compat/verdict/explain.h"
#include "cluster/catalog.h"

namespace cudagate::webhook {

// Thread-safe.
class RememberingJudge {
 public:
  RememberingJudge(const compat::ImageVariants& image, const compat::Container& container) : judge_(image, container) {}

  // `key` stands for `node`.
  bool Fails(const std::string& key, const compat::Node& node);
  // `key` stands for `groups`.
  Verdict Explain(const std::string& key, const std::vector<compat::NodeGroup>& groups);
  const compat::Judge& judge() const { return judge_; }

 private:
  const compat::Judge judge_;
  std::mutex mutex_;  // Guards fails_.
  std::map<std::string, bool> fails_;
  Cache<Verdict> verdicts_{4, absl::InfiniteDuration()};
};

using JudgeCache = Cache<std::shared_ptr<RememberingJudge>>;

class PodJudge {
 public:
  PodJudge(const Pod& pod, const ImageStates& images, JudgeCache& cache);

  // `key` stands for `node`.
  bool Fails(const std::string& key, const compat::Node& node) const;

  // One line a finding, the fatal ones apart.
  struct Lines {
    Strings fatal;
    Strings other;
    std::set<std::pair<std::string, std::string>> findings;  // Codes with their severities.
    bool too_intricate = false;                              // One of the images is.
  };
  // Groups of nodes, and a key that stands for them.
  struct Groups {
    void Add(const std::string& node_key, compat::NodeGroup group);

    std::vector<compat::NodeGroup> list;
    std::string key;
  };
  Lines Explain(const Groups& groups) const;

 private:
  bool any_container_suffices_;
  std::vector<std::shared_ptr<RememberingJudge>> judges_;
};

}  // namespace cudagate::webhook

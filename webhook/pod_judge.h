// The judge for a whole pod, with memory: replicas of one workload are analysed once.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/cache.h"
#include "compat/explain.h"
#include "webhook/catalog.h"

namespace cudagate::webhook {

// Thread-safe.
class RememberingJudge {
 public:
  RememberingJudge(const compat::ImageVariants& image, const compat::Container& container) : judge_(image, container) {}

  // `key` stands for `node`.
  bool Fails(const std::string& key, const compat::Node& node);
  const compat::Judge& judge() const { return judge_; }

 private:
  const compat::Judge judge_;
  std::mutex mutex_;  // Guards fails_.
  std::map<std::string, bool> fails_;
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
  };
  Lines Explain(const std::vector<compat::NodeGroup>& groups) const;

 private:
  bool any_container_suffices_;
  std::vector<std::shared_ptr<RememberingJudge>> judges_;
};

}  // namespace cudagate::webhook

// The judge for a whole pod, with memory: replicas of one workload are analysed once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "base/cache.h"
#include "compat/verdict/explain.h"
#include "policy/crash_memory.h"
#include "policy/member.h"
#include "policy/pod.h"

namespace cudagate::policy {

// Groups of nodes, and a key that stands for them.
struct KeyedGroups {
  void Add(const std::string& node_key, compat::NodeGroup group);

  std::vector<compat::NodeGroup> list;
  std::string key;
};

// In each method `key` stands for `node`. Thread-safe.
class RememberingJudge {
 public:
  RememberingJudge(const compat::ImageVariants& image, const compat::Container& container) : judge_(image, container) {}

  bool Fails(const std::string& key, const compat::Node& node);
  compat::Outcome OutcomeOn(const std::string& key, const compat::Node& node);
  Verdict Explain(const KeyedGroups& groups);

  // The container has the mode `warn`.
  bool OnlyWarns() const { return judge_.container().requests.mode == compat::Mode::kWarn; }

 private:
  const compat::Judge judge_;
  std::mutex mutex_;  // Guards the next two.
  std::map<std::string, bool> fails_;
  std::map<std::string, compat::Outcome> outcomes_;
  Cache<Verdict> verdicts_{4, absl::InfiniteDuration()};
};

class PodJudge {
 public:
  // Each list has one entry for each of the pod's GPU containers. That of crashes may be empty.
  PodJudge(const Pod& pod, std::vector<std::shared_ptr<RememberingJudge>> judges, std::vector<CrashesByClass> crashes);
  PodJudge(const Pod& pod, const std::vector<compat::ImageVariants>& images, std::vector<CrashesByClass> crashes = {});

  // Whether the pod must be kept off `node`, for which `key` stands.
  bool RulesOut(const std::string& key, const compat::Node& node) const;

  // Whether it is at least likely to fail there.
  bool AdvisesAgainst(const NodeClass& node_class) const;

  compat::Outcome OutcomeOn(size_t container, const NodeClass& node_class) const;
  bool HasCrashed(size_t container) const { return !crashes_[container].empty(); }
  // How the container has lately crashed there, although the judge expects no failure. Otherwise null.
  const compat::KnownCrash* UnforeseenCrash(size_t container, const NodeClass& node_class) const;

  const std::vector<std::shared_ptr<RememberingJudge>>& containers() const { return judges_; }

 private:
  bool HoldsForPod(const std::function<bool(size_t container)>& holds) const;

  bool any_container_suffices_;
  std::vector<std::shared_ptr<RememberingJudge>> judges_;
  std::vector<CrashesByClass> crashes_;
};

}  // namespace cudagate::policy

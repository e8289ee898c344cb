// The cluster's GPU nodes, and the pools that could add more. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <shared_mutex>
#include <string>
#include <vector>

#include "compat/inputs/labels.h"
#include "compat/inputs/node.h"
#include "kube/selectors.h"
#include "policy/discovery.h"
#include "policy/settings.h"

namespace cudagate::policy {

inline constexpr char kHostnameLabel[] = "kubernetes.io/hostname";
inline constexpr const char* kSteeringLabels[] = {compat::kSmLabel, compat::kCudaVersionLabel, compat::kClassLabel,
                                                  kDiscoveredProduct, kDiscoveredDriver};

// Collections that are empty without an autoscaler. Both show also where the provider runs it outside the cluster.
inline constexpr const char* kAutoscalerSigns[] = {
    "/api/v1/configmaps?fieldSelector=metadata.name%3Dcluster-autoscaler-status",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?fieldSelector=metadata.name%3Dnodepools.karpenter.sh"};

// The nodes that have one profile and the same steering labels, or a pool with its selector.
struct NodeClass {
  std::optional<string_view> Label(const std::string& name) const {
    const auto found = labels.find(name);
    return found == labels.end() ? std::nullopt : std::optional<string_view>(found->second);
  }

  std::string key;
  compat::Node node;
  StringMap labels;
};

struct Candidates {
  struct Group {
    std::shared_ptr<const NodeClass> node_class;
    int present = 0;  // Zero if its nodes have left within the last hour, and may be back.
  };

  // Whether nothing is known to take the pod.
  bool empty() const { return groups.empty() && unprofiled == 0 && !selects_a_pool; }

  std::vector<Group> groups;
  int unprofiled = 0;
  // Those that the pod does not rule out. It may ask for labels that a pool's nodes will turn out to have.
  std::vector<std::shared_ptr<const NodeClass>> pools;
  bool selects_a_pool = false;
};

// Never by allocatable, which drops to zero while a plugin restarts.
bool IsGpuNode(const Json& node, const Settings& settings);
bool ShowsAutoscaler(const Json& node);

class Fleet {
 public:
  // `settings` must outlive it.
  explicit Fleet(const Settings& settings);

  // What Update reads of a Node.
  static Strings NodeFields();
  void Update(const Json& node);
  void Remove(const std::string& name, absl::Time now);
  // `source` is a node's name, or some other object's that no node could have.
  void SetAutoscalerSign(const std::string& source, bool shows);

  const Settings& settings() const { return settings_; }
  // Changes whenever an answer below may.
  uint64_t generation() const { return generation_; }
  // Whether nodes may come for a pending pod, and whether even of kinds that nothing here describes.
  bool CanGrow() const { return !pools_.empty() || IsOpenEnded(); }
  bool IsOpenEnded() const;

  // Null unless it is a GPU node with a profile.
  std::shared_ptr<const NodeClass> ClassOfNode(const std::string& name) const;
  std::vector<std::shared_ptr<const NodeClass>> Classes() const;
  const std::vector<std::shared_ptr<const NodeClass>>& pools() const { return pools_; }
  const Strings& pool_labels() const { return pool_labels_; }
  Strings HostnamesOf(const NodeClass& node_class) const;
  // Those that images are read for; amd64 while there are no nodes.
  std::set<std::string> Architectures() const;

  Candidates CandidatesFor(const kube::Placement& placement, absl::Time now) const;
  // For a pod that is bound.
  Candidates OnlyNode(const std::string& name) const;

 private:
  struct Member {
    bool IsPresent() const { return !left_at; }
    bool IsForgotten(absl::Time now) const;
    bool operator==(const Member&) const = default;

    kube::Labels labels;
    std::vector<kube::Taint> taints;  // Less the passing ones.
    std::shared_ptr<const NodeClass> node_class;
    std::optional<absl::Time> left_at;
  };

  std::shared_ptr<const NodeClass> FindClass(const Json& node);
  void NoteChange();

  const Settings& settings_;
  std::vector<std::shared_ptr<const NodeClass>> pools_;
  Strings pool_labels_;
  std::atomic<uint64_t> generation_ = 0;
  mutable std::shared_mutex mutex_;  // Guards the rest.
  std::map<std::string, Member> members_;
  std::map<std::string, std::weak_ptr<const NodeClass>> classes_;
  std::set<std::string> architectures_;
  std::set<std::string> autoscaler_signs_;
};

}  // namespace cudagate::policy

// The cluster's GPU nodes. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <shared_mutex>
#include <string>
#include <vector>

#include "compat/labels.h"
#include "compat/node.h"
#include "kube/selectors.h"
#include "webhook/discovery.h"
#include "webhook/settings.h"

namespace cudagate::webhook {

inline constexpr char kHostnameLabel[] = "kubernetes.io/hostname";
inline constexpr const char* kSteeringLabels[] = {compat::kSmLabel, compat::kCudaVersionLabel, compat::kClassLabel,
                                                  kDiscoveredProduct, kDiscoveredDriver};

// The nodes that have one profile and the same steering labels.
struct NodeClass {
  std::string key;
  compat::Node node;
  StringMap labels;
};

struct Candidates {
  struct Group {
    std::shared_ptr<const NodeClass> node_class;
    int present = 0;  // Zero if its nodes have left within the last hour, and may be back.
  };

  bool empty() const { return groups.empty() && unprofiled == 0; }

  std::vector<Group> groups;
  int unprofiled = 0;
};

class Fleet {
 public:
  // `settings` must outlive it.
  explicit Fleet(const Settings& settings) : settings_(settings) {}

  void Update(const Json& node);
  void Remove(const std::string& name, absl::Time now);

  // Null unless it is a GPU node with a profile.
  std::shared_ptr<const NodeClass> ClassOfNode(const std::string& name) const;
  std::vector<std::shared_ptr<const NodeClass>> Classes() const;
  Strings HostnamesOf(const NodeClass& node_class) const;
  // Those that images are read for; amd64 while there are no nodes.
  std::set<std::string> Architectures() const;

  Candidates CandidatesFor(const kube::Placement& placement, absl::Time now) const;

 private:
  struct Member {
    StringMap labels;
    std::vector<kube::Taint> taints;  // Less the passing ones.
    std::shared_ptr<const NodeClass> node_class;
    absl::Time left = absl::InfiniteFuture();
  };

  std::shared_ptr<const NodeClass> FindClass(const std::string& profile, const StringMap& labels);
  void DropUnusedClasses();

  const Settings& settings_;
  mutable std::shared_mutex mutex_;  // Guards the rest.
  std::map<std::string, Member> members_;
  std::map<std::string, std::weak_ptr<const NodeClass>> classes_;
};

}  // namespace cudagate::webhook

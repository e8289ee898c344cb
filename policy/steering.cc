#include "policy/steering.h"

#include "compat/facts/drivers.h"
#include "compat/inputs/labels.h"

namespace cudagate::policy {
namespace {

// Nodes of which one fact is known, by the label value that states it.
using Hypotheses = std::vector<std::pair<std::string, compat::Node>>;

Hypotheses ByCapability() {
  Hypotheses nodes;
  for (const compat::Architecture& architecture : compat::Architectures()) {
    nodes.emplace_back(absl::StrCat(compat::SmOf(architecture.capability)),
                       compat::Node{.gpus = {{.capability = architecture.capability}}});
  }
  return nodes;
}

Hypotheses ByCuda() {
  Hypotheses nodes;
  for (const compat::Release& release : compat::Releases())
    nodes.emplace_back(release.cuda.ToString(), compat::Node{.cuda = release.cuda});
  return nodes;
}

bool ChoosesNodes(const kube::Placement& placement) {
  return !placement.node_selector.empty() ||
         std::ranges::any_of(placement.terms, [](const kube::Term& term) { return !term.expressions.empty(); });
}

class SteeringBuilder {
 public:
  SteeringBuilder(const PodJudge& judge, const Fleet& fleet) : judge_(judge), classes_(fleet.Classes()) {
    for (const auto& one : classes_) (judge.RulesOut(one->key, one->node) ? failing_ : fitting_).push_back(one.get());
    for (const auto& pool : fleet.pools()) {
      const auto& [label, value] = *pool->labels.begin();
      if (judge.RulesOut(pool->key, pool->node)) {
        AppendNew(failing_pools_[label], value);
      } else {
        fitting_.push_back(pool.get());
      }
    }
  }

  // An autoscaler does not know our labels of a node that does not exist, and would add one in vain.
  void ExcludeFailingPools() {
    for (const auto& [label, values] : failing_pools_) Exclude(label.c_str(), values);
  }

  void ExcludeAlwaysFailing(const char* label, const Hypotheses& hypotheses) {
    Strings values;
    for (const auto& [value, node] : hypotheses) {
      if (judge_.RulesOut(absl::StrCat(label, "=", value), node)) AppendNew(values, value);
    }
    Exclude(label, std::move(values));
  }

  // For each failing class that is still allowed: its value of `label`, and what that value alone says of a node.
  template <typename Reduce>
  Hypotheses OfRemaining(const char* label, const Reduce& reduce) const {
    Hypotheses hypotheses;
    for (const NodeClass* one : failing_) {
      if (const std::optional<string_view> value = one->Label(label))
        hypotheses.emplace_back(*value, reduce(one->node));
    }
    return hypotheses;
  }

  void ExcludeRemainingByName(const Fleet& fleet) {
    Strings hostnames;
    for (const NodeClass* one : failing_) std::ranges::move(fleet.HostnamesOf(*one), std::back_inserter(hostnames));
    Exclude(kHostnameLabel, std::move(hostnames));
  }

  // Terms cannot be added to a gated pod, so it takes one label that every fitting node has.
  void RequireProfile() {
    for (const char* label : {compat::kClassLabel, kDiscoveredProduct}) {
      if (!std::ranges::all_of(fitting_, [&](const NodeClass* one) { return one->labels.contains(label); })) continue;
      steering_.push_back({label, "Exists"});
      return;
    }
  }

  const Steering& steering() const { return steering_; }

 private:
  void Exclude(const char* label, Strings values) {
    // A real node that fits outranks any inference, and any label that somebody has overwritten.
    std::erase_if(values, [&](const std::string& value) {
      return std::ranges::any_of(fitting_, [&](const NodeClass* one) { return one->Label(label) == value; });
    });
    if (values.empty()) return;
    std::erase_if(failing_, [&](const NodeClass* one) { return Contains(values, one->Label(label)); });
    steering_.push_back({label, "NotIn", std::move(values)});
  }

  const PodJudge& judge_;
  const std::vector<std::shared_ptr<const NodeClass>> classes_;
  std::vector<const NodeClass*> failing_;
  std::vector<const NodeClass*> fitting_;
  std::map<std::string, Strings> failing_pools_;  // Their values, by label.
  Steering steering_;
};

}  // namespace

Steering SteeringFor(const Pod& pod, const PodJudge& judge, const Fleet& fleet) {
  static const Hypotheses kByCapability = ByCapability();
  static const Hypotheses kByCuda = ByCuda();
  SteeringBuilder builder(judge, fleet);
  builder.ExcludeAlwaysFailing(compat::kSmLabel, kByCapability);
  builder.ExcludeAlwaysFailing(compat::kCudaVersionLabel, kByCuda);
  const auto exclude_remaining = [&](const char* label, compat::Node (*reduce)(const compat::Node&)) {
    builder.ExcludeAlwaysFailing(label, builder.OfRemaining(label, reduce));
  };
  exclude_remaining(compat::kClassLabel, [](const compat::Node& node) { return node; });
  exclude_remaining(kDiscoveredProduct, [](const compat::Node& node) { return compat::Node{.gpus = node.gpus}; });
  exclude_remaining(kDiscoveredDriver,
                    [](const compat::Node& node) { return compat::Node{.driver = node.driver, .cuda = node.cuda}; });
  builder.ExcludeFailingPools();
  builder.ExcludeRemainingByName(fleet);
  // Requiring a label would stop scale-from-zero, but a pod that asks for no GPU and no node causes none.
  const bool may_cause_growth =
      fleet.CanGrow() && (pod.gets_gpu || ChoosesNodes(WithoutSteering(pod.placement, fleet.pool_labels())));
  if (pod.needs_profiled_node && !may_cause_growth) builder.RequireProfile();
  return builder.steering();
}

Json::array_t SteeredTerms(const Json::array_t& terms, const Steering& steering) {
  if (steering.empty()) return terms;
  Json::array_t steered = terms.empty() ? Json::array_t{Json::object()} : terms;
  for (Json& term : steered) {
    // An empty term matches no node, and must go on doing so.
    if (!terms.empty() && ArrayAt(term, "matchExpressions").empty() && ArrayAt(term, "matchFields").empty()) continue;
    Json::array_t expressions = ArrayAt(term, "matchExpressions");
    for (const kube::Expression& expression : steering) {
      if (Json added = expression.ToJson(); !Contains(expressions, added)) expressions.push_back(std::move(added));
    }
    term["matchExpressions"] = std::move(expressions);
  }
  return steered;
}

Json::array_t CreationPatch(const Json& pod, const Steering& steering, bool hold) {
  Json::array_t patch;
  // Without initializer lists, which would copy the value several times.
  const auto set = [&patch](const char* path, Json value) {
    Json& operation = patch.emplace_back();
    operation["op"] = "add";
    operation["path"] = path;
    operation["value"] = std::move(value);
  };
  const Json& spec = At(pod, "spec");
  if (hold) {
    Json::array_t gates = ArrayAt(spec, "schedulingGates");
    gates.push_back({{"name", kGateName}});
    set("/spec/schedulingGates", std::move(gates));
  }
  const Json::array_t& terms = AsArray(kube::RequiredTerms(spec));
  if (Json::array_t steered = SteeredTerms(terms, steering); steered != terms) {
    Json affinity = At(spec, "affinity");
    affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
        std::move(steered);
    set("/spec/affinity", std::move(affinity));
  }
  return patch;
}

kube::Placement WithoutSteering(kube::Placement placement, const Strings& pool_labels) {
  for (kube::Term& term : placement.terms) {
    term.always = std::erase_if(term.expressions, [&](const kube::Expression& expression) {
                    if (Contains(pool_labels, expression.key)) return expression.op == "NotIn";
                    return (Contains(kSteeringLabels, expression.key) || expression.key == kHostnameLabel) &&
                           IsOneOf(expression.op, {"NotIn", "Exists"});
                  }) > 0;
  }
  return placement;
}

}  // namespace cudagate::policy

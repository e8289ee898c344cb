#include "webhook/steering.h"

#include "compat/drivers.h"
#include "compat/labels.h"

namespace cudagate::webhook {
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

}  // namespace

Steering SteeringFor(const Pod& pod, const PodJudge& judge,
                     const std::vector<std::shared_ptr<const NodeClass>>& classes) {
  static const Hypotheses kByCapability = ByCapability();
  static const Hypotheses kByCuda = ByCuda();
  std::vector<const NodeClass*> failing;
  std::vector<const NodeClass*> fitting;
  for (const auto& one : classes) (judge.Fails(one->key, one->node) ? failing : fitting).push_back(one.get());

  Steering steering;
  const auto exclude = [&](const char* label, Strings values) {
    // A real node that fits outranks any inference, and any label that somebody has overwritten.
    std::erase_if(values, [&](const std::string& value) {
      const kube::Expression has_value{label, "In", {value}};
      return std::ranges::any_of(fitting, [&](const NodeClass* one) { return has_value.Matches(one->labels); });
    });
    if (values.empty()) return;
    const kube::Expression& added = steering.emplace_back(kube::Expression{label, "NotIn", std::move(values)});
    std::erase_if(failing, [&](const NodeClass* one) { return !added.Matches(one->labels); });
  };
  for (const auto& [label, hypotheses] :
       {std::pair(compat::kSmLabel, &kByCapability), std::pair(compat::kCudaVersionLabel, &kByCuda)}) {
    Strings values;
    for (const auto& [value, node] : *hypotheses) {
      if (judge.Fails(absl::StrCat(label, "=", value), node)) values.push_back(value);
    }
    exclude(label, std::move(values));
  }
  std::set<std::string> remaining;
  for (const NodeClass* one : failing) {
    if (const auto label = one->labels.find(compat::kClassLabel); label != one->labels.end())
      remaining.insert(label->second);
  }
  exclude(compat::kClassLabel, {remaining.begin(), remaining.end()});
  if (pod.needs_profiled_node) steering.push_back({compat::kClassLabel, "Exists"});
  return steering;
}

Json::array_t SteeredTerms(const Json::array_t& terms, const Steering& steering) {
  if (steering.empty()) return terms;
  Json::array_t steered = terms.empty() ? Json::array_t{Json::object()} : terms;
  for (Json& term : steered) {
    // An empty term matches no node, and must go on doing so.
    if (!terms.empty() && ArrayAt(term, "matchExpressions").empty() && ArrayAt(term, "matchFields").empty()) continue;
    Json::array_t expressions = ArrayAt(term, "matchExpressions");
    for (const kube::Expression& expression : steering) AppendNew(expressions, expression.ToJson());
    term["matchExpressions"] = expressions;
  }
  return steered;
}

kube::Placement WithoutSteering(kube::Placement placement) {
  for (kube::Term& term : placement.terms) {
    term.always =
        std::erase_if(term.expressions, [](const kube::Expression& expression) {
          return IsOneOf(expression.key, {compat::kSmLabel, compat::kCudaVersionLabel, compat::kClassLabel}) &&
                 IsOneOf(expression.op, {"NotIn", "Exists"});
        }) > 0;
  }
  return placement;
}

}  // namespace cudagate::webhook

// Which nodes a pod's selector, required affinity and tolerations allow, as the scheduler decides it.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace cudagate::kube {

struct Expression {
  std::string key;
  std::string op;
  Strings values;

  static Expression Parse(const Json& expression);
  Json ToJson() const;
  bool Matches(const StringMap& labels) const;
  bool operator==(const Expression&) const = default;
};

struct Term {
  std::vector<Expression> expressions;
  std::vector<Expression> fields;
  bool always = false;  // What is left of a term whose expressions were set aside; a truly empty one matches nothing.
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
};

struct Placement {
  static Placement OfPodSpec(const Json& spec);

  bool Selects(const std::string& node_name, const StringMap& labels) const;
  bool Tolerates(const Taint& taint) const;

  struct Toleration {
    Taint taint;
    std::string op;
  };

  StringMap node_selector;
  std::vector<Term> terms;
  std::vector<Toleration> tolerations;
};

// A pod spec's required node selector terms.
const Json& RequiredTerms(const Json& spec);

}  // namespace cudagate::kube

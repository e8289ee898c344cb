#include "policy/fingerprint.h"

#include "base/sha256.h"

namespace cudagate::policy {
namespace {

// Builds a digest of values. Each goes in with its length, so that no two lists of them read the same.
class Fingerprinter {
 public:
  void Add(string_view text) { absl::StrAppend(&text_, text.size(), ":", text); }

  void Add(const Strings& texts) {
    Add(absl::StrCat(texts.size()));
    for (const std::string& text : texts) Add(text);
  }

  void Add(const StringMap& texts) {
    Add(absl::StrCat(texts.size()));
    for (const auto& [key, value] : texts) AddAll(key, value);
  }

  void Add(const std::vector<kube::Expression>& expressions) {
    Add(absl::StrCat(expressions.size()));
    for (const kube::Expression& one : expressions) AddAll(one.key, one.op, one.values);
  }

  template <typename... Values>
  void AddAll(const Values&... values) {
    (Add(values), ...);
  }

  std::string Finish() const { return Sha256Of(text_); }

 private:
  std::string text_;
};

}  // namespace

std::string FingerprintOf(const compat::Container& spec, const StringMap& annotations) {
  Fingerprinter print;
  print.AddAll(spec.name, spec.command, spec.args, spec.working_dir, spec.mounts, annotations,
               absl::StrCat(spec.env_from ? "+" : "-", spec.run_as_user.value_or(-1)));
  const std::set<std::string> visible = compat::VisibleVariables(spec);
  for (const auto& [name, value] : spec.env) print.AddAll(name, value && visible.contains(name) ? "=" + *value : "");
  return print.Finish();
}

std::string FingerprintOf(const Pod& pod) {
  Fingerprinter print;
  std::string flags;
  for (const bool flag :
       {pod.tied_to_its_node, pod.HasForeignGate(), pod.gets_gpu, pod.any_container_suffices, pod.needs_profiled_node})
    flags += flag ? '1' : '0';
  print.AddAll(flags, pod.node_name, pod.gpu_resources, pod.annotation_errors, pod.annotation_warnings,
               pod.placement.node_selector,
               absl::StrCat(pod.placement.terms.size(), " ", pod.placement.tolerations.size()));
  for (const kube::Term& term : pod.placement.terms) print.AddAll(term.expressions, term.fields);
  for (const auto& [taint, op] : pod.placement.tolerations) print.AddAll(taint.key, taint.value, taint.effect, op);
  for (const GpuContainer& container : pod.containers) print.Add(container.fingerprint);
  return print.Finish();
}

}  // namespace cudagate::policy

#include "compat/inputs/container.h"

#include "base/paths.h"

namespace cudagate::compat {
namespace {

// A longer one is never visible, so that the search for references stays linear.
constexpr size_t kLongestVariableName = 256;

}  // namespace

bool Container::HasVolumeOver(string_view path) const {
  return std::ranges::any_of(mounts,
                             [&](const std::string& mount) { return IsWithin(path, mount) || IsWithin(mount, path); });
}

bool IsReadByRules(string_view variable) {
  return absl::StartsWith(variable, "NVIDIA_REQUIRE_") || IsOneOf(variable, {"BASH_ENV",
                                                                             "BNB_CUDA_VERSION",
                                                                             "CUDA_DISABLE_PTX_JIT",
                                                                             "CUDA_FORCE_PTX_JIT",
                                                                             "CUDA_VERSION",
                                                                             "CUDA_VISIBLE_DEVICES",
                                                                             "HOME",
                                                                             "LD_LIBRARY_PATH",
                                                                             "LD_PRELOAD",
                                                                             "MAMBA_ROOT_PREFIX",
                                                                             "NVIDIA_DISABLE_REQUIRE",
                                                                             "NVIDIA_DRIVER_CAPABILITIES",
                                                                             "PATH",
                                                                             "PYTHONHOME",
                                                                             "PYTHONNOUSERSITE",
                                                                             "PYTHONPATH",
                                                                             "PYTHONUSERBASE",
                                                                             "TRITON_PTXAS_BLACKWELL_PATH",
                                                                             "TRITON_PTXAS_PATH",
                                                                             "VLLM_ENABLE_CUDA_COMPATIBILITY"});
}

std::set<std::string> VisibleVariables(const Container& container) {
  std::set<std::string> referenced;
  const auto note_references = [&](string_view text) {
    for (size_t at = text.find('$'); at != string_view::npos; at = text.find('$', at + 1)) {
      const string_view rest = text.substr(at + 1, kLongestVariableName);
      // The kubelet's $(NAME) takes any name, and a shell's $NAME or ${NAME} only letters, digits and _.
      const string_view name = absl::StripPrefix(rest, "{");
      const auto* const end = std::ranges::find_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; });
      referenced.emplace(absl::StartsWith(rest, "(") ? rest.substr(1, rest.find(')') - 1)
                                                     : name.substr(0, end - name.begin()));
    }
  };
  std::ranges::for_each(container.command, note_references);
  std::ranges::for_each(container.args, note_references);
  for (const Variable& variable : container.env) {
    if (variable.value) note_references(*variable.value);
  }
  std::set<std::string> visible;
  for (const Variable& variable : container.env) {
    if (IsReadByRules(variable.name) || referenced.contains(variable.name)) visible.insert(variable.name);
  }
  return visible;
}

bool RunsAsRoot(const Process& image, const Container& container) {
  if (container.run_as_user) return container.run_as_user == 0;
  return IsOneOf(string_view(image.user()).substr(0, image.user().find(':')), {"", "0", "root"});
}

Environment::Environment(const Process& image, const Container& container)
    : env_from_(container.env_from),
      working_dir_(CleanPath(container.working_dir.empty() ? image.working_dir() : container.working_dir)) {
  values_["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  for (const std::string& assignment : image.env()) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(assignment, absl::MaxSplits('=', 1));
    values_[parts.first] = parts.second;
  }
  unknown_.insert(image.other_variables().begin(), image.other_variables().end());
  const std::set<std::string> visible = VisibleVariables(container);
  for (const Variable& variable : container.env) {
    Set(variable.name, variable.value && visible.contains(variable.name) ? Expand(*variable.value) : std::nullopt);
  }
}

const std::string& Environment::Get(const std::string& name) const {
  static const std::string kUnset;
  const auto found = values_.find(name);
  return found == values_.end() ? kUnset : found->second;
}

bool Environment::IsInDoubt(const std::string& name) const {
  return IsUnknown(name) || (env_from_ && !set_by_pod_.contains(name));
}

Strings Environment::Directories(const std::string& name) const {
  Strings directories;
  if (Get(name).empty()) return directories;
  for (const string_view entry : absl::StrSplit(Get(name), ':')) {
    directories.push_back(CleanPath(JoinPath(working_dir_, entry)));
  }
  return directories;
}

void Environment::Set(const std::string& name, const std::optional<std::string>& value) {
  set_by_pod_.insert(name);
  values_[name] = value.value_or("");
  if (value) {
    unknown_.erase(name);
  } else {
    unknown_.insert(name);
  }
}

void Environment::Unset(const std::string& name) {
  Set(name, "");
  values_.erase(name);
}

void Environment::AddTo(Fingerprinter& print) const {
  print.Add(env_from_, working_dir_, values_.size());
  for (const auto& [name, value] : values_) {
    print.Add(name, IsSet(name));
    if (IsReadByRules(name)) print.Add(value, IsUnknown(name));
  }
  for (const std::string& name : set_by_pod_) {
    if (IsReadByRules(name)) print.Add(name);
  }
  print.Add("");
}

std::optional<std::string> Environment::Expand(string_view text) const {
  // Each variable can double the one before it.
  constexpr size_t kLongestValue = size_t{128} << 10;
  std::string expanded;
  while (!text.empty()) {
    const size_t close = absl::StartsWith(text, "$(") ? text.find(')') : 0;
    if (absl::ConsumePrefix(&text, "$$")) {
      expanded += '$';
    } else if (close == string_view::npos) {
      return absl::StrCat(expanded, text);
    } else if (close > 0) {
      // The kubelet does not see the image's variables, and leaves a reference to one as it is.
      const std::string name(text.substr(2, close - 2));
      const bool is_name = !absl::StrContains(name, ' ');
      if ((is_name && (set_by_pod_.contains(name) ? IsUnknown(name) : env_from_)) || expanded.size() > kLongestValue)
        return std::nullopt;
      absl::StrAppend(&expanded, set_by_pod_.contains(name) ? string_view(Get(name)) : text.substr(0, close + 1));
      text.remove_prefix(close + 1);
    } else {
      expanded += text.front();
      text.remove_prefix(1);
    }
  }
  return expanded;
}

}  // namespace cudagate::compat

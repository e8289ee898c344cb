#include "compat/inputs/container.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/paths.h"

namespace cudagate::compat {
namespace {

// A longer one is never visible, so that the search for references stays linear.
constexpr size_t kLongestVariableName = 256;

// Takes the start off `text`: a reference $(NAME), an escaped dollar, or plain text. Returns how it reads if no
// variable replaces it, and for a reference the name.
std::pair<string_view, std::optional<string_view>> TakePiece(string_view& text) {
  if (absl::ConsumePrefix(&text, "$$")) return {"$", std::nullopt};
  const bool opens = absl::StartsWith(text, "$(");
  const size_t end = opens ? text.find(')') : text.find('$', 1);
  const bool is_reference = opens && end != string_view::npos;
  const string_view piece = text.substr(0, is_reference ? end + 1 : end);
  text.remove_prefix(piece.size());
  return {piece, is_reference ? std::optional(piece.substr(2, end - 2)) : std::nullopt};
}

}  // namespace

bool Container::HasVolumeOver(string_view path) const {
  return std::ranges::any_of(mounts,
                             [&](const std::string& mount) { return IsWithin(path, mount) || IsWithin(mount, path); });
}

absl::btree_set<std::string> VisibleVariables(const Container& container) {
  absl::flat_hash_set<string_view> unreferenced(container.env.size());
  for (const Variable& variable : container.env) unreferenced.insert(variable.name);
  const auto note_references = [&](string_view text) {
    for (size_t at = text.find('$'); at != string_view::npos; at = text.find('$', at + 1)) {
      const string_view rest = text.substr(at + 1, kLongestVariableName);
      // The kubelet's $(NAME) takes any name, and a shell's $NAME or ${NAME} only letters, digits and _.
      const string_view name = absl::StripPrefix(rest, "{");
      const auto* const end = std::ranges::find_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; });
      unreferenced.erase(absl::StartsWith(rest, "(") ? rest.substr(1, rest.find(')') - 1)
                                                     : name.substr(0, end - name.begin()));
    }
  };
  std::ranges::for_each(container.command, note_references);
  std::ranges::for_each(container.args, note_references);
  for (const Variable& variable : container.env) {
    if (variable.value) note_references(*variable.value);
  }
  absl::btree_set<std::string> visible;
  for (const Variable& variable : container.env) {
    if (IsReadByRules(variable.name) || container.rules->variables.contains(variable.name) ||
        !unreferenced.contains(variable.name) || NamesAPythonEnvironment(variable.value.value_or("")))
      visible.insert(variable.name);
  }
  return visible;
}

bool IsTooLarge(const Container& container) {
  constexpr size_t kMostBytes = size_t{256} << 10;
  constexpr size_t kBytesOfAWord = 32;  // Even an empty one takes room.
  size_t total = container.working_dir.size() + (kBytesOfAWord * (container.command.size() + container.args.size() +
                                                                  container.env.size() + container.mounts.size()));
  if (container.was_cut || total > kMostBytes) return true;
  absl::flat_hash_map<string_view, size_t> sizes;  // Of the variables so far.
  const auto add = [&](string_view text) {
    const size_t before = total;
    while (!text.empty() && total <= kMostBytes) {
      const auto [piece, name] = TakePiece(text);
      const auto known = name ? sizes.find(*name) : sizes.end();
      total += std::max(piece.size(), known == sizes.end() ? 0 : known->second);
    }
    return total - before;
  };
  const absl::btree_set<std::string> visible = VisibleVariables(container);
  for (const auto& [name, value] : container.env) {
    total += name.size();
    if (value && visible.contains(name)) sizes.insert_or_assign(name, add(*value));
  }
  std::ranges::for_each(container.command, add);
  std::ranges::for_each(container.args, add);
  for (const std::string& mount : container.mounts) total += mount.size();
  return total > kMostBytes;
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
  const absl::btree_set<std::string> visible = VisibleVariables(container);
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
  std::string expanded;
  while (!text.empty()) {
    const auto [piece, reference] = TakePiece(text);
    const std::string name(reference.value_or(""));
    // The kubelet does not see the image's variables, and leaves a reference to one as it is.
    const bool is_replaced = reference && set_by_pod_.contains(name);
    if (reference && !absl::StrContains(name, ' ') && (is_replaced ? IsUnknown(name) : env_from_)) return std::nullopt;
    absl::StrAppend(&expanded, is_replaced ? string_view(Get(name)) : piece);
  }
  return expanded;
}

}  // namespace cudagate::compat

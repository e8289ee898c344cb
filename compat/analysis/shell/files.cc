// The container's files as a command sees them.
#include "base/paths.h"
#include "compat/analysis/shell/interpreter.h"

namespace cudagate::compat::shell {

Argument Interpreter::PathOf(const Argument& word, const State& state) {
  if (!word || (!absl::StartsWith(*word, "/") && !state.scope.directory)) return std::nullopt;
  return CleanPath(JoinPath(state.scope.directory.value_or("/"), *word));
}

bool Interpreter::IsCovered(const std::string& path, const State& state) const {
  if (!effort_.SpendOnPath(path)) return true;
  const std::string resolved = image_.Resolve(path);
  const auto covers = [&](const std::string& place) { return IsWithin(path, place) || IsWithin(resolved, place); };
  return std::ranges::any_of(container_.mounts, covers) || std::ranges::any_of(state.preparation.written, covers);
}

std::string Interpreter::Locate(const std::string& word, State& state) const {
  if (absl::StrContains(word, '/')) {
    const std::string path = PathOf(word, state).value_or("");
    return !path.empty() && image_.HasProgramAt(path) ? path : "";
  }
  Value search_path = Lookup("PATH", state);
  if (search_path.presence == Value::Presence::kUnset) search_path.text = "/bin:/usr/bin";
  if (!search_path.text) {
    state.preparation.any_environment = true;
    state.preparation.replaced.Add(Likely("unless PATH leads to another build"));
    search_path.text = environment_.Get("PATH");
  }
  for (const string_view entry : absl::StrSplit(*search_path.text, ':')) {
    const Argument path = PathOf(JoinPath(entry.empty() ? "." : entry, word), state);
    // The volume at /usr/local/nvidia is the driver.
    if (!path || (IsCovered(*path, state) && !IsWithin(*path, "/usr/local/nvidia")))
      state.preparation.replaced.Add(kVolumeBringsBuild);
    if (path && image_.HasProgramAt(*path)) return *path;
  }
  return "";
}

Strings Interpreter::ScriptsIn(const std::string& directory) const {
  const std::string resolved = image_.Resolve(directory);
  Strings paths;
  if (!effort_.Spend(8 * (image_.scripts().size() + image_.profile().links().size()))) return paths;
  const auto add = [&](const std::string& path) {
    if (DirName(path) == resolved && absl::EndsWith(path, ".sh")) paths.push_back(path);
  };
  for (const auto& [path, script] : image_.scripts()) add(path);
  for (const Link& link : image_.profile().links()) add(link.path());
  std::ranges::sort(paths);
  return paths;
}

bool Interpreter::HasDirectory(const std::string& path) const {
  return path == "/" || path == environment_.working_dir() || Contains(container_.mounts, path) ||
         image_.HasScriptBelow(path);
}

void Interpreter::NoteWrite(const Argument& word, State& state) {
  constexpr size_t kMostWritten = 64;
  const Argument path = PathOf(word, state);
  if (path && path != "/" && state.preparation.written.size() < kMostWritten) {
    if (!IsWithin(*path, "/dev")) AppendNew(state.preparation.written, *path);
    return;
  }
  constexpr Doubt kChanged = Likely("unless the command changes those files first");
  state.preparation.Add({.replaced = kChanged, .library_path = kChanged});
}

// Which arguments a tool writes to is not known, so each that could be a path counts.
void Interpreter::NoteWrites(CommandKind kind, ArgumentSpan command, State& state) {
  const string_view name = BaseName(*command.front());
  if (name == "sed" &&
      std::ranges::none_of(command, [](const Argument& word) { return absl::StartsWith(word.value_or(""), "-i"); }))
    return;
  if (name == "find" && !Contains(command, "-delete") && !Contains(command, "-exec")) return;
  if (Contains(command, "-exec")) state.preparation.Widen(Gap::kProgram);
  for (const Argument& word : command.subspan(1)) {
    if (!word || !absl::StartsWith(*word, "-")) {
      NoteWrite(word, state);
    } else if (const size_t slash = word->find('/'); slash != std::string::npos) {
      NoteWrite(word->substr(slash), state);
    }
  }
  if (kind == CommandKind::kUnpacker) NoteWrite(state.scope.directory, state);
}

void Interpreter::NoteUnreadCode(State& state) {
  state.preparation.Add({.replaced = kUnreadCode, .library_path = kUnreadCode, .any_environment = true});
}

}  // namespace cudagate::compat::shell

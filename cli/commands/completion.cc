#include "cli/commands/completion.h"

#include "cli/connect/session.h"
#include "cli/report/output.h"

namespace cudagate::cli {
namespace {

// "--flag=value" becomes two words. Bash has split it into three already.
Strings SplitAtEquals(const Strings& words) {
  Strings split;
  for (const std::string& word : words) {
    const size_t equals = absl::StartsWith(word, "-") ? word.find('=') : std::string::npos;
    if (word != "=") split.push_back(word.substr(0, equals));
    if (equals != std::string::npos) split.push_back(word.substr(equals + 1));
  }
  if (words.empty() || words.back() == "=") split.emplace_back();
  return split;
}

ClusterFlags ClusterTypedIn(const Strings& words) {
  ClusterFlags flags;
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] == "--kubeconfig") flags.kubeconfig = words[i];
    if (words[i - 1] == "--context") flags.context = words[i];
    if (IsOneOf(words[i - 1], {"-n", "--namespace"})) flags.name_space = words[i];
  }
  return flags;
}

// Nothing if the cluster is slow or refuses, since somebody is waiting at a prompt.
Strings ObjectNames(const Strings& words, const std::string& resource) {
  const absl::StatusOr<Connection> connection = Connect(ClusterTypedIn(words));
  Strings names;
  if (!connection.ok()) return names;
  const std::string path = kube::PathOf("v1", resource, resource == "namespaces" ? "" : connection->name_space);
  const auto add = [&](const Json& object) { names.push_back(StringAt(object, "metadata", "name")); };
  kube::Client(connection->config).Until(absl::Now() + absl::Seconds(3)).List(path, add).IgnoreError();
  return names;
}

// None where the value is a file.
std::optional<Strings> ValuesOfFlag(const std::string& flag, const Strings& words) {
  if (IsOneOf(flag, {"--filename", "--nodes", "--kubeconfig", "--host-root", "--driver-root"})) return std::nullopt;
  if (flag == "--output") return Contains(words, "check") ? Strings{"text", "json", "sarif"} : Strings{"text", "json"};
  if (flag == "--require") return Strings{"some", "all"};
  if (flag == "--fail-on") return Strings{"fails", "likely", "warns"};
  if (flag == "--runtime") return Strings{"legacy", "cdi", "plain"};
  if (flag == "--platform") return Strings{"linux/amd64", "linux/arm64", "linux/ppc64le"};
  if (flag == "--brand") return compat::BrandNames();
  if (flag == "--namespace") return ObjectNames(words, "namespaces");
  if (flag == "--context")
    return Kubeconfig::Load(ClusterTypedIn(words).kubeconfig).value_or(Kubeconfig()).ContextNames();
  Strings gpus;
  for (const compat::KnownGpu& gpu : compat::KnownGpus()) {
    if (flag == "--gpu" && !absl::StrContains(gpu.name, ' ')) gpus.emplace_back(gpu.name);
  }
  return gpus;
}

std::optional<Strings> CandidatesAfter(const CLI::App& app, const Strings& words, const std::string& typed) {
  const CLI::App* command = &app;
  Strings candidates;
  for (const CLI::App* offered : app.get_subcommands({})) {
    candidates.push_back(offered->get_name());
    if (Contains(words, offered->get_name()) && command == &app) command = offered;
  }
  const std::string previous = words.empty() ? "" : words.back();
  const CLI::Option* flag = absl::StartsWith(previous, "-") ? command->get_option_no_throw(previous) : nullptr;
  if (flag != nullptr && flag->get_items_expected_max() > 0) return ValuesOfFlag(flag->get_name(), words);
  if (absl::StartsWith(typed, "-")) {
    candidates.clear();
    for (const CLI::Option* option : command->get_options()) candidates.push_back(option->get_name());
    return candidates;
  }
  if (command->get_name() == "explain") return ObjectNames(words, "pods");
  if (command->get_name() == "completion") return Strings{"bash", "zsh", "fish"};
  return command == &app ? candidates : Strings();
}

}  // namespace

void PrintCompletions(const CLI::App& app, Strings words) {
  words = SplitAtEquals(words);
  const std::string typed = words.back();
  words.pop_back();
  const std::optional<Strings> candidates = CandidatesAfter(app, words, typed);
  for (const std::string& candidate : candidates.value_or(Strings())) {
    // Bash puts a candidate on the command line unquoted, and a kubeconfig's names may be anything.
    const bool plain =
        std::ranges::all_of(candidate, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_.:/@", c); });
    if (plain && absl::StartsWith(candidate, typed)) PrintLine(candidate);
  }
  PrintLine(candidates ? ":4" : ":0");
}

string_view CompletionScript(string_view shell) {
  if (shell == "bash") {
    return R"(_cudagate() {
  mapfile -t COMPREPLY < <(cudagate __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  [[ ${COMPREPLY[-1]} == :4 ]] || compopt -o default
  unset 'COMPREPLY[-1]'
}
complete -F _cudagate cudagate
)";
  }
  if (shell == "zsh") {
    return R"zsh(_cudagate() {
  local -a lines=("${(@f)$(cudagate __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  compset -P '-*='
  if [[ $lines[-1] == :4 ]]; then compadd -- $lines[1,-2]; else _files; fi
}
compdef _cudagate cudagate
)zsh";
  }
  return R"(function __cudagate
  set -l typed (commandline -ct)
  set -l lines (cudagate __complete (commandline -opc)[2..] "$typed" 2>/dev/null)
  test "$lines[-1]" = :4; or __fish_complete_path "$typed"
  set -l flag (string match -r -- '^-[^=]*=' "$typed")
  printf '%s\n' "$flag"(string match -v ':*' -- $lines)
end
complete -c cudagate -f -a '(__cudagate)'
)";
}

}  // namespace cudagate::cli

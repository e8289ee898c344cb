#include "image/formats/file_facts.h"

#include <zlib.h>

#include "base/paths.h"
#include "compat/analysis/shell.h"
#include "compat/facts/names.h"
#include "image/formats/bytes.h"

namespace cudagate::image {
namespace {

constexpr size_t kLongestText = size_t{256} << 10;
constexpr size_t kLongestLoaderCache = size_t{4} << 20;

bool IsMetadata(string_view path) {
  return absl::EndsWith(path, ".dist-info/METADATA") || absl::EndsWith(path, ".egg-info/requires.txt");
}

bool IsKeptWhole(string_view path) {
  const string_view name = BaseName(path);
  return compat::AsBuildStatement(path) || IsOneOf(name, {"pyvenv.cfg", "ld.so.cache"}) ||
         (absl::EndsWith(name, ".pth") && absl::EndsWith(DirName(path), "-packages")) ||
         absl::StrContains(path, "/ld.so.conf");
}

// Thousands of scripts lie in these places, and no command starts them.
bool MayBeStarted(string_view path) {
  return !ContainsAny(path,
                      {"-packages/", "/lib/python", "/node_modules/", "/share/", "/include/", "/.git/", "/var/lib/"});
}

// Optional dependencies follow a marker, or a section heading in requires.txt.
bool RequiresTorch(string_view metadata) {
  for (string_view line : absl::StrSplit(metadata, '\n')) {
    if (absl::StripAsciiWhitespace(line).empty() || absl::StartsWith(line, "[")) break;
    absl::ConsumePrefix(&line, "Requires-Dist: ");
    if (line.substr(0, line.find_first_of(" <>=!~;([\r")) == "torch" && !absl::StrContains(line, "extra")) return true;
  }
  return false;
}

std::string InterpreterOf(string_view path, string_view text) {
  if (!absl::ConsumePrefix(&text, "#!")) return absl::EndsWith(path, ".py") ? "python" : "sh";
  for (const string_view word :
       absl::StrSplit(text.substr(0, text.find('\n')), absl::ByAnyChar(" \t\r"), absl::SkipEmpty())) {
    const bool leads_on =
        IsOneOf(BaseName(word), {"env", "with-contenv"}) || word.front() == '-' || absl::StrContains(word, '=');
    if (!leads_on) return std::string(word);
  }
  return "";
}

std::optional<ScriptFacts> ReadScript(string_view path, string_view text, bool is_whole) {
  ScriptFacts script;
  script.traits.set_interpreter(InterpreterOf(path, text));
  const string_view interpreter = BaseName(script.traits.interpreter());
  if (compat::IsPythonName(interpreter)) {
    const string_view first_line = absl::StripAsciiWhitespace(text.substr(0, text.find('\n')));
    const string_view last_word = first_line.substr(first_line.rfind(' ') + 1);
    if (absl::StartsWith(text, "#!") && absl::StartsWith(last_word, "-"))
      script.traits.set_interpreter_flag(Shorten(last_word, 8));
    script.traits.set_installs_packages(compat::PythonInstallsPackages(text));
    const bool matters = absl::StartsWith(text, "#!") || script.traits.installs_packages();
    return matters ? std::optional(script) : std::nullopt;
  }
  if (!compat::IsShellName(interpreter)) return std::nullopt;
  const compat::ShellEffects effects = compat::ReadShell(text);
  script.traits.set_installs_packages(effects.installs_packages || !is_whole);
  script.traits.set_changes_library_path(effects.changes_library_path || !is_whole);
  script.traits.set_runs_its_arguments(effects.runs_its_arguments);
  for (const std::string& word : effects.words) {
    const string_view name = BaseName(absl::StripSuffix(word, "/*.sh"));
    const bool is_script = absl::EndsWith(name, ".sh") && !IsOneOf(name, {".sh", "*.sh"});
    if (script.mentions.size() < 2000) script.mentions.emplace(ChecksumOfName(name), is_script);
  }
  return script;
}

}  // namespace

uint32_t ChecksumOfName(string_view name) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size());
}

size_t FileFacts::Weight() const {
  constexpr size_t kPerString = 96;
  size_t weight = sizeof(FileFacts) + text.size() + (script ? script->mentions.size() * kPerString : 0);
  if (!elf) return weight;
  weight += elf->binary.SpaceUsedLong();
  for (const std::string& name : elf->exports) weight += kPerString + name.size();
  for (const auto& [provider, names] : elf->imports) weight += names.size() * kPerString;
  return weight;
}

FileScanner::FileScanner(string_view path, uint64_t size, Excerpts& scratch)
    : path_(path), size_(size), scratch_(scratch) {}

void FileScanner::Feed(string_view bytes) {
  if (!decided_) {
    const string_view first = Slice(bytes, 0, ElfScanner::kFirstBytes - text_.size());
    absl::StrAppend(&text_, first);
    bytes.remove_prefix(first.size());
    if (text_.size() < ElfScanner::kFirstBytes) return;
    Decide();
  }
  if (elf_) {
    elf_->Feed(bytes);
  } else if (text_.size() < text_limit_) {
    absl::StrAppend(&text_, Slice(bytes, 0, text_limit_ - text_.size()));
  }
}

void FileScanner::Decide() {
  decided_ = true;
  const bool is_script = absl::StartsWith(text_, "#!") || absl::EndsWith(path_, ".sh") || absl::EndsWith(path_, ".py");
  if (absl::StartsWith(text_, "\177ELF")) {
    elf_.emplace(BaseName(path_), size_, scratch_).Feed(text_);
  } else if (IsKeptWhole(path_) || IsMetadata(path_) || (is_script && MayBeStarted(path_))) {
    text_limit_ = BaseName(path_) == "ld.so.cache" ? kLongestLoaderCache : kLongestText;
  }
}

std::shared_ptr<const FileFacts> FileScanner::Finish() {
  if (!decided_) Decide();
  FileFacts facts;
  if (elf_) {
    facts.elf = elf_->Finish();
  } else if (IsKeptWhole(path_)) {
    facts.text = std::move(text_);
  } else if (IsMetadata(path_)) {
    facts.requires_torch = RequiresTorch(text_);
  } else if (text_limit_ > 0) {
    facts.script = ReadScript(path_, text_, text_.size() == size_);
  }
  const bool matters = facts.elf || facts.script || !facts.text.empty() || facts.requires_torch;
  return matters ? std::make_shared<FileFacts>(std::move(facts)) : nullptr;
}

}  // namespace cudagate::image

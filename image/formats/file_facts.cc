#include "image/formats/file_facts.h"

#include "absl/strings/str_replace.h"
#include "base/paths.h"
#include "compat/facts/names.h"
#include "compat/syntax/python/source.h"
#include "compat/syntax/shell/reduce.h"
#include "image/formats/activation.h"
#include "image/formats/bytes.h"
#include "image/formats/package_metadata.h"
#include "image/formats/supervisor_config.h"

namespace cudagate::image {
namespace {

constexpr size_t kLongestText = size_t{256} << 10;
constexpr size_t kLongestEffects = size_t{12} << 10;
constexpr size_t kLongestList = size_t{4} << 20;

bool IsKeptWhole(string_view path) {
  const string_view name = BaseName(path);
  return compat::AsBuildStatement(path) || IsOneOf(name, {"pyvenv.cfg", "ld.so.cache"}) ||
         (absl::EndsWith(name, ".pth") && absl::EndsWith(DirName(path), "-packages")) ||
         absl::StrContains(path, "/ld.so.conf");
}

// A shell reads these, although they are not named like scripts.
bool IsStartupFile(string_view path) {
  return IsOneOf(BaseName(path), {".bash_login", ".bash_profile", ".bashrc", ".profile"}) ||
         IsOneOf(path, {"/etc/bash.bashrc", "/etc/profile", "/etc/shinit_v2"});
}

std::string InterpreterOf(string_view path, string_view text) {
  if (!absl::ConsumePrefix(&text, "#!")) return absl::EndsWith(path, ".py") ? "python" : "sh";
  // pip writes this where the interpreter's path is too long for the first line.
  if (absl::ConsumePrefix(&text, "/bin/sh\n'''exec' "))
    return absl::StrReplaceAll(text.substr(0, text.find(" \"$0\"")).substr(0, 300), {{"'", ""}, {"\"", ""}});
  for (const string_view word :
       absl::StrSplit(text.substr(0, text.find('\n')), absl::ByAnyChar(" \t\r"), absl::SkipEmpty())) {
    const bool leads_on =
        IsOneOf(BaseName(word), {"env", "with-contenv"}) || word.front() == '-' || absl::StrContains(word, '=');
    if (!leads_on) return std::string(word);
  }
  return "";
}

void ReadPythonScript(string_view path, string_view text, bool is_whole, FileFacts& facts) {
  const string_view first_line = absl::StripAsciiWhitespace(text.substr(0, text.find('\n')));
  const string_view last_word = first_line.substr(first_line.rfind(' ') + 1);
  if (absl::StartsWith(text, "#!") && absl::StartsWith(last_word, "-"))
    facts.script->set_interpreter_flag(Shorten(last_word, 8));
  const compat::PythonSource source = compat::ReadPython(text, path);
  facts.script->set_installs_packages(source.installs_packages);
  *facts.script->mutable_imports() = source.effects;
  if (!is_whole) facts.script->mutable_imports()->set_is_partly_unread(true);
  for (const compat::Import& import : source.imports) {
    if (compat::IsPlainModule(compat::TopLevelModule(import.module))) continue;
    facts.python_imports.push_back(import.module);
    if (import.unconditional) facts.unconditional_imports.push_back(import.module);
  }
}

void KeepEffects(string_view shell_text, bool is_whole, FileFacts& facts) {
  const std::optional<std::string> effects = is_whole ? compat::shell::ReduceScript(shell_text) : std::nullopt;
  if (effects && effects->size() <= kLongestEffects) facts.script->set_effects(*effects);
}

void ReadServices(string_view path, string_view text, bool is_whole, FileFacts& facts) {
  const std::optional<std::string> script = SupervisorConfigAsShell(path, text);
  if (!script) return;
  facts.script.emplace().set_interpreter(compat::kSupervisor);
  KeepEffects(*script, is_whole, facts);
}

void ReadScript(string_view path, string_view text, bool is_whole, FileFacts& facts) {
  const std::string interpreter = InterpreterOf(path, text);
  if (!compat::IsPythonName(BaseName(interpreter)) && !compat::IsShellName(BaseName(interpreter))) return;
  facts.script.emplace().set_interpreter(interpreter);
  if (compat::IsPythonName(BaseName(interpreter))) {
    ReadPythonScript(path, text, is_whole, facts);
    return;
  }
  KeepEffects(text, is_whole, facts);
}

Strings ImportsWithinPackage(string_view path, string_view text) {
  Strings imports;
  for (const auto& [module, unconditional] : compat::ReadImports(text)) {
    const bool is_own = absl::StartsWith(module, ".") ||
                        absl::StrContains(path, absl::StrCat("/", module.substr(0, module.find('.')), "/"));
    // What follows the last dot is most often a class, which would only make the record large.
    const string_view last = string_view(module).substr(module.rfind('.') + 1);
    const bool may_be_module = !last.empty() && !absl::ascii_isupper(last.front());
    if (unconditional && is_own)
      AppendNew(imports, may_be_module ? module : module.substr(0, module.size() - last.size()) + "*");
  }
  return imports;
}

// One on each line.
std::string PathsPutFirst(string_view path, string_view text) {
  std::string lines;
  if (!absl::EndsWith(DirName(DirName(path)), "-packages") || !absl::StrContains(text, "sys.path.insert")) return lines;
  const compat::PythonSource source = compat::ReadPython(text, path);
  for (const AddedPath& added : source.effects.added_paths()) {
    if (added.is_first()) absl::StrAppend(&lines, added.directory(), "\n");
  }
  return lines;
}

}  // namespace

size_t FileFacts::Weight() const {
  constexpr size_t kPerString = 96;
  size_t weight = sizeof(FileFacts) + text.size() + (script ? script->SpaceUsedLong() : 0);
  for (const Strings* names : {&python_imports, &unconditional_imports, &requirements, &modules}) {
    for (const std::string& name : *names) weight += sizeof(std::string) + name.size();
  }
  if (!elf) return weight;
  weight += elf->binary.SpaceUsedLong();
  if (elf->torch.exports) weight += elf->torch.exports->size() * sizeof(uint32_t);
  for (const std::string& name : elf->torch.imports) weight += sizeof(std::string) + name.size();
  weight += kPerString * (elf->sign_marks.size() + elf->needed_versions.size() + elf->defined_versions.size());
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

FileScanner::Use FileScanner::UseOf(string_view path, string_view start) {
  if (IsKeptWhole(path)) return Use::kWhole;
  if (absl::EndsWith(path, ".dist-info/METADATA") || absl::EndsWith(path, ".egg-info/requires.txt"))
    return Use::kRequirements;
  if (absl::EndsWith(path, ".dist-info/RECORD") || absl::EndsWith(path, ".egg-info/top_level.txt"))
    return Use::kModules;
  const bool is_script = absl::StartsWith(start, "#!") || absl::EndsWith(path, ".sh") || absl::EndsWith(path, ".py") ||
                         IsStartupFile(path);
  if (is_script && compat::MayBeStarted(path)) return Use::kScript;
  if (IsActivationFile(path)) return Use::kActivation;
  if ((absl::EndsWith(path, ".conf") || absl::EndsWith(path, ".ini")) && compat::MayBeStarted(path))
    return Use::kServices;
  return absl::EndsWith(path, "/__init__.py") && absl::StrContains(path, "-packages/") ? Use::kPackageInit : Use::kNone;
}

void FileScanner::Decide() {
  decided_ = true;
  if (absl::StartsWith(text_, "\177ELF")) {
    elf_.emplace(BaseName(path_), size_, scratch_).Feed(text_);
    return;
  }
  use_ = UseOf(path_, text_);
  if (use_ != Use::kNone)
    text_limit_ = use_ == Use::kModules || BaseName(path_) == "ld.so.cache" ? kLongestList : kLongestText;
}

std::shared_ptr<const FileFacts> FileScanner::Finish() {
  if (!decided_) Decide();
  if (!elf_ && use_ == Use::kNone) return nullptr;
  FileFacts facts;
  if (elf_) facts.elf = elf_->Finish();
  if (use_ == Use::kWhole) facts.text = text_;
  facts.is_cut = use_ == Use::kWhole ? text_.size() < size_ : facts.elf && facts.elf->is_cut;
  if (use_ == Use::kServices) ReadServices(path_, text_, text_.size() == size_, facts);
  if (use_ == Use::kRequirements) facts.requirements = ReadRequirements(path_, text_);
  if (use_ == Use::kModules) facts.modules = ReadModules(text_);
  if (use_ == Use::kScript) ReadScript(path_, text_, text_.size() == size_, facts);
  if (IsActivationFile(path_)) facts.text = SummaryOfActivation(path_, text_);
  if (use_ == Use::kPackageInit) {
    facts.python_imports = ImportsWithinPackage(path_, text_);
    facts.text = PathsPutFirst(path_, text_);
  }
  const bool matters = facts.elf || facts.script || facts.Weight() > sizeof(FileFacts);
  return matters ? std::make_shared<FileFacts>(std::move(facts)) : nullptr;
}

}  // namespace cudagate::image

#include "compat/syntax/python/source.h"

#include "base/paths.h"
#include "compat/facts/names.h"
#include "compat/facts/signs.h"
#include "compat/syntax/python/effects.h"

namespace cudagate::compat {
namespace {

using python::Line;
using python::Token;
using python::Tokens;

constexpr size_t kMostImports = 1000;
constexpr size_t kLongestModuleName = 200;

struct Statement {
  Tokens tokens;  // Never empty.
  bool is_unconditional;
};

std::string TextOf(Tokens tokens) {
  return absl::StrJoin(tokens, "", [](std::string* text, const Token& token) { absl::StrAppend(text, token.text); });
}

// After `if DIRECTORY not in sys.path:`, the directory is on the path whether or not the next line runs.
bool OnlyAvoidsARepeatedPath(const Line& line) {
  const Tokens tokens = line.tokens;
  return !line.is_indented && tokens.size() > 7 && tokens.front().Is("if") &&
         TextOf(tokens.last(6)) == "notinsys.path:" &&
         std::ranges::none_of(tokens, [](const Token& token) { return token.Is("and"); });
}

std::vector<Statement> StatementsOf(const std::vector<Line>& lines) {
  std::vector<Statement> statements;
  bool is_guarded = false;
  for (const Line& line : lines) {
    bool is_unconditional = !line.is_indented || is_guarded;
    is_guarded = OnlyAvoidsARepeatedPath(line);
    for (const Tokens part : python::SplitAt(line.tokens, ";")) {
      const std::vector<Tokens> clauses = python::SplitAt(part, ":");
      is_unconditional &= clauses.size() == 1 && clauses.front().size() == part.size();
      for (const Tokens clause : clauses) {
        // What follows one of these in an expression may be skipped.
        const auto chooses = [](const Token& token) { return token.Is("if") || token.Is("and") || token.Is("or"); };
        if (!clause.empty()) statements.push_back({clause, is_unconditional && std::ranges::none_of(clause, chooses)});
      }
    }
  }
  return statements;
}

// One module or member of an import statement, and the name that the file then has for it.
struct Imported {
  std::string module;
  string_view name;
  std::string meaning;  // Of the name: `import os.path` gives the name `os` to the module os.
};

// Empty for any other statement.
std::vector<Imported> ImportsOf(Tokens statement) {
  if (!statement.front().Is("from") && !statement.front().Is("import")) return {};
  const size_t keyword = std::ranges::find(statement, "import", &Token::text) - statement.begin();
  if (keyword + 1 >= statement.size()) return {};
  std::string base = keyword == 0 ? "" : TextOf(statement.subspan(1, keyword - 1)).substr(0, kLongestModuleName + 1);
  if (!base.empty() && base.back() != '.') base += '.';
  const Tokens list = statement.subspan(keyword + 1);
  std::vector<Imported> imports;
  for (const Tokens item : python::SplitAt(list.front().Is("(") ? python::InsideBrackets(list) : list, ",")) {
    if (item.empty()) continue;
    const bool is_renamed = item.size() > 2 && item[item.size() - 2].Is("as");
    const std::string module = base + TextOf(item.first(item.size() - (is_renamed ? 2 : 0)));
    const string_view name = is_renamed ? item.back().text : item.front().text;
    imports.push_back({module, name, is_renamed || keyword > 0 ? module : std::string(name)});
  }
  return imports;
}

// The command may be one string, or a list over several lines.
bool NamesAnInstall(string_view text) {
  const std::vector<string_view> words = absl::StrSplit(text, absl::ByAnyChar(" \t\r\n\"',[]()\\#"), absl::SkipEmpty());
  return std::ranges::adjacent_find(words, [](string_view first, string_view second) {
           return IsInstallVerb(second) &&
                  (IsInstaller(BaseName(absl::StripSuffix(first, ".main"))) || first == "setup.py");
         }) != words.end();
}

// With `from os import *`, the file's own names no longer show what they stand for.
void NoteStarImport(const std::string& module, PythonImports& effects) {
  const std::string top = TopLevelModule(module);
  if (IsOneOf(top, {"importlib", "runpy", "site", "sys"})) effects.set_redirects_imports(true);
  if (module == "os.*" || StartsPrograms(top)) effects.set_starts_programs(true);
}

// An exit that reports success. One that reports failure ends the container as a failed import would.
bool EndsWell(Tokens statement) {
  constexpr size_t kLongestExit = 8;
  if (statement.size() > kLongestExit) return false;
  const std::string text = TextOf(statement);
  const std::pair<string_view, string_view> call = absl::StrSplit(text, absl::MaxSplits('(', 1));
  return IsOneOf(call.first, {"exit", "os._exit", "quit", "raiseSystemExit", "sys.exit"}) &&
         IsOneOf(call.second, {"", ")", "0)"});
}

bool ChangesInstalledFiles(string_view text) {
  return ContainsAny(text, {"site-packages", "dist-packages", "getsitepackages"}) &&
         ContainsAny(text, {"copytree", "extractall", "os.rename", "os.replace", "rmtree", "shutil.copy", "shutil.move",
                            "symlink"});
}

bool Installs(const PythonSource& source, string_view text) {
  const auto imports_one_of = [&](std::initializer_list<string_view> modules) {
    return std::ranges::any_of(source.imports,
                               [&](const Import& import) { return IsOneOf(TopLevelModule(import.module), modules); });
  };
  const PythonImports& effects = source.effects;
  return imports_one_of({"pip"}) || (effects.redirects_imports() && imports_one_of({"tarfile", "zipfile"})) ||
         ((effects.starts_programs() || !effects.commands().empty() || effects.redirects_imports()) &&
          NamesAnInstall(text));
}

}  // namespace

void PythonSource::AddImport(Import import) {
  if (imports.size() < kMostImports && import.module.size() <= kLongestModuleName) {
    imports.push_back(std::move(import));
  } else {
    effects.set_is_partly_unread(true);
  }
}

PythonSource ReadPython(string_view text, string_view path) {
  const std::vector<Line> lines = python::SplitIntoLines(text);
  const std::vector<Statement> statements = StatementsOf(lines);
  python::Names names(lines, path);
  // A function may use a name that is imported further down.
  for (const Statement& statement : statements) {
    for (const Imported& imported : ImportsOf(statement.tokens)) names.AddImport(imported.name, imported.meaning);
  }
  PythonSource source;
  bool may_have_worked = false;
  bool may_have_ended = false;  // After it has done its work.
  for (const auto& [tokens, is_unconditional] : statements) {
    const std::vector<Imported> imports = ImportsOf(tokens);
    for (const Imported& imported : imports) {
      source.AddImport({imported.module, is_unconditional && !may_have_ended});
      may_have_worked |= !IsPlainModule(TopLevelModule(imported.module));
      if (imported.name == "*") NoteStarImport(imported.module, source.effects);
    }
    if (!imports.empty()) continue;
    may_have_ended |= may_have_worked && EndsWell(tokens);
    names.NoteAssignment(tokens);
    python::AddEffects(tokens, is_unconditional, names, source);
  }
  source.effects.set_loads_libraries(
      ContainsAny(text, {"CDLL", "cdll", "ctypeslib", "dlopen", "LoadLibrary", "LD_LIBRARY_PATH", "LD_PRELOAD",
                         "load_nvidia", "preload_dlls"}));
  if (ChangesInstalledFiles(text)) source.effects.set_is_partly_unread(true);
  source.effects.set_declares_dependencies(absl::StrContains(text, "# /// script"));
  for (const std::string& sign : SignsInText(text)) source.effects.add_signs(sign);
  source.installs_packages = Installs(source, text);
  return source;
}

std::vector<Import> ReadImports(string_view text) {
  const std::vector<Line> lines = python::SplitIntoLines(text);
  PythonSource source;
  for (const Statement& statement : StatementsOf(lines)) {
    for (const Imported& imported : ImportsOf(statement.tokens))
      source.AddImport({imported.module, statement.is_unconditional});
  }
  return std::move(source.imports);
}

std::string ReducePython(string_view text) {
  const PythonSource source = ReadPython(text);
  const PythonImports& effects = source.effects;
  std::set<std::string> modules = {"os", "sys"};
  std::set<std::string> conditional;
  for (const Import& import : source.imports)
    (import.unconditional ? modules : conditional).insert(Printable(TopLevelModule(import.module)));
  if (modules.erase("") + conditional.erase("") > 0) modules.insert("importlib");
  const bool starts_programs = effects.starts_programs() || !effects.commands().empty();
  if (source.installs_packages || effects.is_partly_unread()) modules.insert("pip");
  return absl::StrCat("import ", absl::StrJoin(modules, ","), conditional.empty() ? "" : "\nif _:import ",
                      absl::StrJoin(conditional, ","), effects.loads_libraries() ? "\nCDLL" : "",
                      effects.redirects_imports() || !effects.added_paths().empty() ? "\nsys.path" : "",
                      starts_programs ? "\nos.system" : "");
}

}  // namespace cudagate::compat

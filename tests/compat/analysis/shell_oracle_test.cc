// Generated scripts run under real shells, and their programs record how they were started.
#include <iostream>

#include "absl/strings/str_replace.h"
#include "compat/analysis/launch.h"
#include "tests/compat/verdicts.h"
#include "tests/support/random.h"
#include "tests/support/scratch.h"

namespace cudagate::testing {
namespace {

// Writes scripts that start `python`, of which ROOT/a/bin and ROOT/b/bin each hold one.
class ScriptWriter {
 public:
  ScriptWriter(Random& random, std::string root) : random_(random), root_(std::move(root)) {}

  std::string Script() {
    const std::string functions = absl::StrCat("f() {\n", List(1), "\n}\n");
    calls_function_ = true;
    const std::string script =
        absl::StrCat(functions, random_.OneIn(4) ? "set -e\n" : "", List(3), "\n", Start(), "\n");
    return absl::StrReplaceAll(script, {{"ROOT", root_}});
  }

 private:
  std::string Word() {
    return random_.From({"one",
                         "two.py",
                         "$A",
                         "\"$A\"",
                         "${B}x",
                         "\"${B:-none}\"",
                         "${A:+set}",
                         "${C-unset}",
                         "'$A'",
                         "a\\ b",
                         "\"x y\"",
                         "\"\"",
                         "$1",
                         "\"$@\"",
                         "$#",
                         "$(echo in)",
                         "\"`echo $A`\"",
                         "${A%.py}",
                         "${C:=given}",
                         "$((1 + 2))",
                         "\"$(pwd)\"",
                         "$(dirname ROOT/a/bin)",
                         "\"$PYTHONPATH\"",
                         "$*",
                         "#c"});
  }

  std::string Value() {
    return random_.From({"one", "two.py", "\"x y\"", "$B", "\"$A:$1\"", "''", "${A:-none}", "$(echo in)"});
  }

  std::string Test() {
    return random_.From({"true", "false", "[ -n \"$A\" ]", "[ -z \"$B\" ]", "[ \"$A\" = one ]", "test \"$1\" != two.py",
                         "[ $# -gt 1 ]", "! true", "[ -e ROOT/absent ]", "[ -d ROOT/a ]", "grep -q x /dev/null"});
  }

  std::string Start() {
    const std::string prefix = random_.From(
        {"", "", "", "PYTHONPATH=$A ", "env PYTHONPATH=/e ", "env -u PYTHONPATH ", "nice -n 1 ", "command "});
    const std::string program = random_.From({"python", "python", "ROOT/b/bin/python", "${PYTHON:-python}"});
    std::string words = absl::StrCat(prefix, program, " run.py");
    for (size_t count = random_.Below(3); count > 0; --count) absl::StrAppend(&words, " ", Word());
    return words + "\n:";
  }

  std::string Simple() {
    switch (random_.Below(6)) {
      case 0:
        return absl::StrCat(random_.From({"A=", "B=", "export A=", "PYTHONPATH="}), Value());
      case 1:
        return random_.From({"export PYTHONPATH", "export PYTHONPATH=/p:\"$A\"", "unset PYTHONPATH", "unset A",
                             "PYTHON=ROOT/a/bin/python", "PATH=ROOT/b/bin:$PATH", "export PATH=\"ROOT/a/bin:${PATH}\"",
                             "set -a", ". ROOT/settings.sh"});
      case 2:
        return random_.From({"cd ROOT/a", "cd ROOT/b/bin", "cd ..", "set -- two.py \"$A\"", "set -- \"$@\" one",
                             "[ $# -gt 0 ] && shift", "cat >/dev/null <<EOF\npython not.py\nEOF\n:"});
      case 3:
        return calls_function_ && random_.OneIn(2) ? "f " + Value() : Test();
      case 4:
        return random_.From({"echo python no.py >/dev/null", "sh -c 'python inner.py \"$A\" $1' name one",
                             "ROOT/outer.sh python wrapped.py", "eval \"A=one\"",
                             "[ -n \"$B\" ] && exec python last.py", "[ \"$A\" = two.py ] && exit 0"});
      default:
        return Start();
    }
  }

  std::string Command(int depth) {
    if (depth == 0 || !random_.OneIn(3)) return Simple();
    const std::string test = Test();
    const std::string first = List(depth - 1);
    const std::string second = List(depth - 1);
    switch (random_.Below(7)) {
      case 0:
        return absl::StrCat("if ", test, "; then ", first, "\nelse ", second, "\nfi");
      case 1:
        return absl::StrCat("case \"$A\" in\n one|*.py) ", first, ";;\n *) ", second, ";;\nesac");
      case 2:
        return absl::StrCat("for A in one \"$B\"; do ", first, "\ndone");
      case 3:
        return absl::StrCat("( ", first, "\n)");
      case 4:
        return absl::StrCat(test, " && { ", first, "\n} || { ", second, "\n}");
      case 5:
        return absl::StrCat("{ ", first, "\n} | cat");
      default:
        return absl::StrCat("while true; do ", first, "\n break; done");
    }
  }

  std::string List(int depth) {
    std::string list = Command(depth);
    for (size_t count = random_.Below(depth + 2); count > 0; --count) {
      absl::StrAppend(&list, random_.From({"\n", "; ", " \\\n ;", " # note\n"}));
      absl::StrAppend(&list, Command(depth));
    }
    return list;
  }

  Random& random_;
  const std::string root_;
  bool calls_function_ = false;
};

// The program, its working directory, its PYTHONPATH and its arguments.
using Record = Strings;

compat::Arguments Predicted(const compat::Launch& launch) {
  const compat::Environment& environment = launch.environment;
  const auto unless = [](bool unknown, const std::string& text) { return unknown ? compat::Argument() : text; };
  compat::Arguments fields = {unless(launch.path.empty(), launch.path),
                              unless(environment.working_dir() == compat::kUnknownDirectory, environment.working_dir()),
                              unless(environment.IsUnknown("PYTHONPATH"), environment.Get("PYTHONPATH"))};
  if (launch.kind == compat::Launch::Kind::kPython)
    fields.insert(fields.end(), launch.arguments.begin() + 1, launch.arguments.end());
  return fields;
}

// An unknown argument may be any number of words, so the comparison ends there.
bool Covers(const compat::Launch& launch, const Record& real) {
  constexpr size_t kFirstArgument = 3;
  if (launch.kind == compat::Launch::Kind::kAnything) return true;
  const compat::Arguments fields = Predicted(launch);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i] && i >= kFirstArgument) return true;
    if (i == real.size() || (fields[i] && fields[i] != real[i])) return false;
  }
  return fields.size() == real.size();
}

class RealShell : public ::testing::TestWithParam<std::string> {
 protected:
  RealShell() {
    const std::string recorder = absl::StrCat("#!/bin/sh\nprintf '%s|' \"$0\" \"$PWD\" \"$PYTHONPATH\" \"$@\" >>",
                                              root.Path("log"), "\necho >>", root.Path("log"), "\n");
    for (const char* prefix : {"a", "b"}) {
      MustRun({"chmod", "+x", root.Write(absl::StrCat(prefix, "/bin/python"), recorder)});
      files.Python(root.Path(prefix));
    }
    for (const auto& [name, text] :
         std::map<std::string, std::string>{{"settings.sh", "B=sourced\nexport PYTHONPATH=/sourced\n"},
                                            {"outer.sh", "#!/bin/sh\ncd \"$(dirname \"$0\")\"\nexec \"$@\"\n"}}) {
      MustRun({"chmod", "+x", root.Write(name, text)});
      files.File(root.Path(name), text);
    }
  }

  std::set<Record> Run(const Strings& command) const {
    root.Write("log", "");
    Strings argv = {"env", "-i", "-C", root.Path(), path_variable};
    argv.insert(argv.end(), command.begin(), command.end());
    RunProgram(argv);
    std::set<Record> records;
    for (const string_view line : absl::StrSplit(root.Read("log"), '\n', absl::SkipEmpty()))
      records.insert(absl::StrSplit(absl::StripSuffix(line, "|"), '|'));
    return records;
  }

  std::vector<compat::Launch> Follow(const Strings& command, const Layer& more) const {
    compat::Effort effort;
    Container container{.working_dir = root.Path()};
    // The kubelet would read $$ and $(...) itself.
    for (const std::string& word : command) container.command.push_back(absl::StrReplaceAll(word, {{"$", "$$"}}));
    const ImagePointer image = ImageOf({files, more}, {path_variable});
    return compat::FindStartup(*image, container, {image->profile().process(), container}, effort).launches;
  }

  const ScratchDirectory root;
  const std::string path_variable = absl::StrCat("PATH=", root.Path("a/bin"), ":/usr/bin:/bin");
  Layer files;
};

TEST_P(RealShell, StartsNothingThatWasNotPredicted) {
  constexpr int kRounds = 300;
  Random random(1);
  int given_up = 0;
  int exact = 0;
  for (int round = 0; round < kRounds; ++round) {
    const std::string script = ScriptWriter(random, root.Path()).Script();
    const std::string file = root.Write("start.sh", script);
    // A pod's command is read whole, and an image's file is first reduced to its effects.
    for (const Strings& command :
         std::vector<Strings>{{GetParam(), "-c", script, "name", "one", "x y"}, {GetParam(), file, "two.py"}}) {
      const std::set<Record> records = Run(command);
      const std::vector<compat::Launch> launches = Follow(command, Layer().File(file, script));
      for (const Record& record : records) {
        ASSERT_TRUE(std::ranges::any_of(launches, [&](const compat::Launch& launch) { return Covers(launch, record); }))
            << "round " << round << ", " << command[1].substr(0, 2) << ": " << absl::StrJoin(record, "|") << "\n"
            << script;
      }
      const bool gave_up = std::ranges::count(launches, compat::Launch::Kind::kAnything, &compat::Launch::kind) > 0;
      const auto happened = [&](const compat::Launch& launch) {
        return std::ranges::any_of(records, std::bind_front(Covers, launch));
      };
      given_up += gave_up ? 1 : 0;
      exact += !gave_up && std::ranges::all_of(launches, happened) ? 1 : 0;
    }
  }
  std::cout << "Of " << 2 * kRounds << " commands, " << exact << " were predicted exactly, and " << given_up
            << " given up.\n";
  // Or answering "unknown" to everything would pass.
  EXPECT_GT(exact, kRounds);
  EXPECT_LT(given_up, kRounds / 3);
}

INSTANTIATE_TEST_SUITE_P(, RealShell, ::testing::Values("bash", "dash"), [](const auto& shell) { return shell.param; });

}  // namespace
}  // namespace cudagate::testing

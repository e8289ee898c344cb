// What is kept of one file's content.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "image/formats/elf.h"

namespace cudagate::image {

struct FileFacts {
  std::optional<ElfFacts> elf;
  std::optional<ScriptTraits> script;  // Its `imports` lack the modules, which only the whole image can tell.
  // Of the small files that describe Python packages and the loader. Of an installed package's __init__.py, the
  // directories that it puts first on sys.path.
  std::string text;
  // As in compat::Import. All of them for an application's file, and for a package's __init__.py the unconditional
  // ones within that package.
  Strings python_imports;
  Strings unconditional_imports;  // Those of an application's file.
  Strings requirements;           // Of a distribution: see package_metadata.h.
  Strings modules;
  bool is_cut = false;  // A limit has left out part of `text`, or of the libraries and paths that an ELF file names.

  // Roughly, in bytes.
  size_t Weight() const;
};

// Takes one file piece by piece. Text files are chosen by the end of their path only, because a package manager's
// cache holds the bytes, and the installed file is a hard link.
class FileScanner {
 public:
  FileScanner(string_view path, uint64_t size, Excerpts& scratch);

  void Feed(string_view bytes);
  // False once the first bytes have shown that the rest does not matter.
  bool WantsMore() const { return !decided_ || elf_ || text_.size() < text_limit_; }

  // Null for most files.
  std::shared_ptr<const FileFacts> Finish();

 private:
  enum class Use { kNone, kWhole, kRequirements, kModules, kScript, kServices, kPackageInit, kActivation };

  static Use UseOf(string_view path, string_view start);
  void Decide();

  const std::string path_;
  const uint64_t size_;
  Excerpts& scratch_;
  bool decided_ = false;
  Use use_ = Use::kNone;
  std::string text_;
  size_t text_limit_ = 0;
  std::optional<ElfScanner> elf_;
};

}  // namespace cudagate::image

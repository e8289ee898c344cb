// What is kept of one file's content.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "image/formats/elf.h"

namespace cudagate::image {

// A script's words may be credentials, and what is found in a layer is stored, so only their checksums are kept.
uint32_t ChecksumOfName(string_view name);

struct ScriptFacts {
  ScriptTraits traits;
  // The base names of its words, which may be other scripts; true for those that look like one.
  std::map<uint32_t, bool> mentions;
};

struct FileFacts {
  std::optional<ElfFacts> elf;
  std::optional<ScriptFacts> script;
  std::string text;  // Of the small files that describe Python packages and the loader.
  bool requires_torch = false;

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
  void Decide();

  const std::string path_;
  const uint64_t size_;
  Excerpts& scratch_;
  bool decided_ = false;
  std::string text_;
  size_t text_limit_ = 0;
  std::optional<ElfScanner> elf_;
};

}  // namespace cudagate::image

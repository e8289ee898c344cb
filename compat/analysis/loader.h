// A model of glibc's dynamic loader over the binaries in a profile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/analysis/start.h"

namespace cudagate::compat {

// One process's libraries. It refers to the start, which must outlive it.
class Loader {
 public:
  struct Object {
    const Binary* binary;
    std::string path;             // As found; $ORIGIN is its directory, even if the file is a link.
    std::optional<size_t> owner;  // The object whose DT_NEEDED pulled it in.
    bool late = false;            // Loaded when cuDNN is first used, not at start-up or import.
  };

  // Starts with the program, if the profile has it, and LD_PRELOAD.
  Loader(const Start& start, const std::string& program);

  // As dlopen with a path, followed by the dlopens of cuDNN's parts.
  void Open(const std::string& path);

  // In load order.
  const std::vector<Object>& objects() const { return objects_; }
  const Binary* Loaded(const std::string& name) const;

  // The directories searched before ld.so.cache when `requester` asks for a library.
  Strings SearchPath(std::optional<size_t> requester) const;

 private:
  std::optional<std::string> Find(const std::string& name, std::optional<size_t> requester) const;
  bool Add(const std::string& path, std::optional<size_t> owner, bool late);
  void LoadNeeded(size_t first);
  void OpenParts(size_t opener);

  const Image& image_;
  Effort& effort_;
  Strings library_path_;
  bool has_program_ = false;
  std::vector<Object> objects_;
  std::map<std::string, const Binary*> by_name_;
};

// The entries of LD_PRELOAD.
Strings Preloads(const Environment& environment);

}  // namespace cudagate::compat

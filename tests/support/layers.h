// Builds layers and images in memory, and scans them with the real scanner.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compat/inputs/image.h"
#include "image/source/content.h"
#include "tests/support/binaries.h"

namespace cudagate::testing {

struct Torch {
  std::string version;
  std::string cuda;  // Empty for a CPU build.
  std::string targets;
  Strings needed;  // By libtorch_cuda.so, beside libcudart.
  std::string rpath = "$ORIGIN";
};

// The site of the Python in /opt/conda.
inline constexpr char kSite[] = "/opt/conda/lib/python3.10/site-packages";

class Layer {
 public:
  Layer& File(const std::string& path, const std::string& content);
  Layer& Directory(const std::string& path);
  Layer& Symlink(const std::string& path, const std::string& target);
  Layer& HardLink(const std::string& path, const std::string& original);
  Layer& Remove(const std::string& path);
  Layer& Opaque(const std::string& directory);

  // A name that holds ".so" is its own soname by default, and gets a link from another one.
  Layer& Binary(const std::string& path, Elf elf = {});
  // With the libcudart that it needs beside it.
  Layer& CudaBinary(const std::string& path, const std::string& cuda, const std::string& targets, Strings needed = {});
  // `drivers` is the list in its note, such as "535,550"; without it there is no note.
  Layer& Compat(const std::string& version, const std::string& drivers = "",
                const std::string& directory = "/usr/local/cuda/compat");
  Layer& Python(const std::string& prefix = "/opt/conda");
  Layer& Distribution(const std::string& name, const std::string& version, const std::string& site = kSite);
  Layer& Install(const Torch& torch, const std::string& site = kSite);

  std::string Tar() const;

 private:
  struct Item {
    char type;  // As in a tar header.
    std::string path;
    std::string content;  // Or a link's target.
  };

  std::vector<Item> items_;
};

std::string Gzip(string_view bytes);
std::string Zstd(string_view bytes);

// Each blob arrives in pieces of `piece` bytes.
image::Content ContentOf(const Strings& blobs, size_t piece = 4099);

// By default it runs `python` from /opt/conda. `env` is added to its PATH.
std::shared_ptr<const compat::Image> ImageOf(const std::vector<Layer>& layers, const Strings& env = {},
                                             const Strings& entrypoint = {});

}  // namespace cudagate::testing

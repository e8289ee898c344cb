// The symbols by which torch's extensions call torch.
#pragma once

#include <optional>
#include <vector>

#include "image/formats/elf_file.h"

namespace cudagate::image {

struct TorchSymbols {
  // For a file that is one of torch's libraries, or links one. Empty for any other.
  static TorchSymbols Of(const ElfFile& file, string_view name);

  // It may say yes for a symbol that is not there, and never says no for one that is.
  bool Exports(string_view symbol) const;

  // Sorted hashes, since torch has a hundred thousand long names. None unless the whole table could be read.
  std::optional<std::vector<uint32_t>> exports;
  Strings imports;  // Of an extension, less the weak ones.
};

}  // namespace cudagate::image

// Finds the fatbins in a file as it streams by. Payloads are skipped, never copied or decompressed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compat/facts/targets.h"

namespace cudagate::image {

// Section headers come last in a file, so this finds containers by their magic number, and the caller says
// afterwards which of them lie in the right sections.
class FatbinScanner {
 public:
  explicit FatbinScanner(uint64_t file_size) : file_size_(file_size) {}

  void Feed(string_view bytes);

  // No fatbins at all if the file has more of them, or more kinds, than any real one.
  GpuCode Summarize(const std::function<bool(uint64_t offset)>& counts) const;

 private:
  using TargetSet = std::set<compat::Target>;
  enum class Record { kMagic, kEntriesSize, kEntry };

  void Expect(Record record, uint64_t offset);
  void ReadRecord();
  void ReadEntry();

  const uint64_t file_size_;
  uint64_t offset_ = 0;  // Of the next byte to be fed.
  Record expected_ = Record::kMagic;
  uint64_t record_offset_ = 0;
  std::string record_;

  uint64_t container_offset_ = 0;
  uint64_t container_end_ = 0;
  TargetSet targets_;
  std::map<TargetSet, std::vector<uint64_t>> offsets_by_targets_;
  size_t weight_ = 0;
};

}  // namespace cudagate::image

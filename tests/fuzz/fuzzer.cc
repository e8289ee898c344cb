// libFuzzer's entry points: `fuzzer CORPUS/TARGET [FLAG...]` adds the target's seeds to that directory, and fuzzes it.
#include <filesystem>
#include <fstream>

#include "tests/fuzz/targets.h"

namespace {

cudagate::testing::FuzzTarget chosen_target;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  const std::filesystem::path corpus = (*argv)[1];
  chosen_target = cudagate::testing::FuzzTargets().at(corpus.filename());
  std::filesystem::create_directories(corpus);
  int number = 0;
  for (const std::string& seed : chosen_target.seeds()) std::ofstream(corpus / absl::StrCat("seed-", ++number)) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen_target.run({data, size});
  return 0;
}

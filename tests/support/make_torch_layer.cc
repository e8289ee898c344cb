// Writes a layer with a small stand-in for torch to standard output, and one for vLLM if asked.
#include <iostream>

#include "base/file.h"
#include "tests/support/layers.h"

namespace cudagate::testing {
namespace {

// As in the real one, a dependency has code for more GPUs than vLLM's core.
void AddVllm(const std::string& cuda, const std::string& targets, Layer& layer) {
  const std::string site = kSite;
  layer.File("/opt/conda/bin/vllm", "#!/opt/conda/bin/python\nfrom vllm.entrypoints.cli.main import main\nmain()\n")
      .File(site + "/vllm-1.0.dist-info/METADATA", "Name: vllm\nRequires-Dist: torch\nRequires-Dist: decoder\n")
      .CudaBinary(site + "/vllm/_C.abi3.so", cuda, targets, {"libtorch_cuda.so"})
      .Distribution("decoder", "1.0")
      .CudaBinary(site + "/decoder/libdecoder.so", cuda, "sm_50 compute_50");
}

}  // namespace
}  // namespace cudagate::testing

int main(int argc, char** argv) {
  const absl::StatusOr<std::string> python = cudagate::ReadFile(argc == 5 || argc == 6 ? argv[1] : "");
  if (!python.ok()) {
    std::cerr << "usage: make-torch-layer PYTHON_PROGRAM VERSION CUDA TARGETS [VLLM_TARGETS]\n";
    return 2;
  }
  cudagate::testing::Layer layer;
  layer.File("/opt/conda/bin/python3.10", *python).Symlink("/opt/conda/bin/python", "python3.10");
  if (argc == 6) cudagate::testing::AddVllm(argv[3], argv[5], layer);
  std::cout << layer.Install({argv[2], argv[3], argv[4]}).Tar();
}

// Writes a layer with a small stand-in for torch to standard output.
#include <iostream>

#include "base/file.h"
#include "tests/support/layers.h"

int main(int argc, char** argv) {
  const absl::StatusOr<std::string> python = cudagate::ReadFile(argc == 5 ? argv[1] : "");
  if (!python.ok()) {
    std::cerr << "usage: make-torch-layer PYTHON_PROGRAM VERSION CUDA TARGETS\n";
    return 2;
  }
  cudagate::testing::Layer layer;
  layer.File("/opt/conda/bin/python3.10", *python).Symlink("/opt/conda/bin/python", "python3.10");
  std::cout << layer.Install({argv[2], argv[3], argv[4]}).Tar();
}

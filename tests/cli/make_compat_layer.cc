// Writes a layer with a forward-compatibility library in /usr/local/cuda/compat to standard output.
#include <iostream>

#include "tests/support/layers.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: make-compat-layer VERSION DRIVER_BRANCHES\n";
    return 2;
  }
  std::cout << cudagate::testing::Layer().Compat(argv[1], argv[2]).Tar();
}

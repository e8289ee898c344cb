// Stands in for Python in small images: it starts, prints the GPUs that it was given, and waits.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

int main() {
  const char* gpus = std::getenv("NVIDIA_VISIBLE_DEVICES");
  if (std::puts(gpus == nullptr ? "" : gpus) < 0 || std::fflush(stdout) != 0) return 1;
  return pause();
}

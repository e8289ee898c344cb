// Stands in for Python in small images: it starts, prints the GPUs that it was given, and waits. With LAST_WORDS, it
// prints those to standard error and ends, in an error unless they are empty.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

int main() {
  const char* gpus = std::getenv("NVIDIA_VISIBLE_DEVICES");
  if (std::puts(gpus == nullptr ? "" : gpus) < 0 || std::fflush(stdout) != 0) return 1;
  const char* words = std::getenv("LAST_WORDS");
  if (words == nullptr) return pause();
  return std::fputs(words, stderr) < 0 || *words != '\0' ? 1 : 0;
}

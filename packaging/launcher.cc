// `cudagate` in the release's archive: a static program that starts the real one with the loader and the libraries in
// the folder `lib` beside it. The real one is not static itself, since it could then not load the machine's NVML.
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  // Unlike /proc/self/exe, this needs no /proc.
  const char* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  std::error_code ignored;
  const std::filesystem::path libraries = std::filesystem::canonical(started_as, ignored).parent_path() / "lib";
  const std::string loader = libraries / "ld.so";
  const std::string program = libraries / "cudagate";
  // A variable would pass our libraries on to credential helpers. The flag replaces it, and it may lead to NVML.
  std::string search_path = libraries;
  if (const char* more = std::getenv("LD_LIBRARY_PATH"); more != nullptr && *more != '\0')
    search_path.append(":").append(more);

  std::vector<const char*> words = {loader.c_str(), "--library-path", search_path.c_str(), "--argv0", argv[0]};
  words.push_back(program.c_str());
  words.insert(words.end(), argv + 1, argv + argc);
  words.push_back(nullptr);
  execv(loader.c_str(), const_cast<char* const*>(words.data()));
  std::cerr << "cudagate: " << loader << ": " << std::strerror(errno)
            << ". Keep the unpacked archive together, and link to this program from PATH\n";
  return 2;
}

// The commands of `cudagate`. Each prints its result and returns the exit status.
#pragma once

#include <string>

#include "base/text.h"

namespace cudagate::cli {

enum ExitStatus { kExitRuns = 0, kExitFails = 1, kExitUsage = 2, kExitUnknown = 3 };

struct ImageFlags {
  std::string image;
  std::string platform;
  std::string output = "text";
};

struct MachineFlags {
  std::string host_root = "/";
  std::string driver_root;
};

struct CheckFlags {
  MachineFlags machine;  // Used without --gpu.
  std::string gpu;
  std::string driver;
  std::string brand;
  std::string runtime;
  std::string toolkit;
  Strings env;
  Strings command;
};

int Probe(const MachineFlags& machine, const std::string& output);
int Inspect(const ImageFlags& image);
int Check(const ImageFlags& image, const CheckFlags& flags);

}  // namespace cudagate::cli

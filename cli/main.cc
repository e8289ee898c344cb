#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>

#include "cli/commands.h"

namespace cudagate::cli {
namespace {

void AddOutputFlag(CLI::App& command, std::string& output) {
  command.add_option("-o,--output", output, "text or json")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
}

void AddMachineFlags(CLI::App& command, MachineFlags& flags) {
  command.add_option("--host-root", flags.host_root, "Where this machine's files are, if not at /");
  command.add_option("--driver-root", flags.driver_root,
                     "The driver's root within them; by default the usual ones are tried");
}

void AddImageFlags(CLI::App& command, ImageFlags& flags) {
  command.add_option("IMAGE", flags.image, "A registry reference, oci:DIR[:TAG], docker-archive:FILE or dir:ROOTFS")
      ->required();
  command.add_option("--platform", flags.platform, "The node's platform, such as linux/arm64");
  AddOutputFlag(command, flags.output);
}

void AddCheckFlags(CLI::App& command, CheckFlags& flags) {
  CLI::Option* driver = command.add_option("--driver", flags.driver, "The driver's version, such as 535.104.05");
  command.add_option("--gpu", flags.gpu, "A100, \"rtx 4090\", sm_86, 8.6; without it, this machine's")->needs(driver);
  AddMachineFlags(command, flags.machine);
  command.add_option("--brand", flags.brand, "As in NVIDIA_REQUIRE_CUDA: nvidia, tesla, geforce, ...");
  command.add_option("--runtime", flags.runtime, "How GPUs reach containers: legacy, cdi or plain");
  command.add_option("--toolkit", flags.toolkit, "The NVIDIA Container Toolkit's version, such as 1.17.8");
  command.add_option("-e,--env", flags.env, "NAME=VALUE, as in a pod's env; may be repeated")->allow_extra_args(false);
  command.footer(
      "Words after -- replace the image's entrypoint and cmd. Facts left out are tried at every plausible value.\n"
      "Exit status: 0 runs or warns, 1 fails, 2 wrong usage, 3 the image cannot be read.\n\n"
      "Example:\n  cudagate check pytorch/pytorch:1.6.0-cuda10.1-cudnn7-runtime --gpu A100 --driver 535.104.05 -- "
      "python train.py");
}

int Run(Strings arguments) {
  ImageFlags image;
  CheckFlags flags;
  CLI::App app("Tells whether a container image's CUDA code runs on a GPU and driver.", "cudagate");
  app.set_version_flag("--version", CUDAGATE_VERSION);
  app.require_subcommand(1);
  AddImageFlags(*app.add_subcommand("inspect", "Show the CUDA code in an image, and what it needs"), image);
  CLI::App& check = *app.add_subcommand("check", "Judge an image against one GPU and driver");
  AddImageFlags(check, image);
  AddCheckFlags(check, flags);
  CLI::App& probe = *app.add_subcommand("probe", "Show this machine's GPUs, driver and container runtime");
  AddMachineFlags(probe, flags.machine);
  AddOutputFlag(probe, image.output);

  // The container's command is never parsed, whatever it looks like.
  if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
    flags.command.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::ranges::reverse(arguments);  // As CLI11 takes them.
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (probe.parsed()) return Probe(flags.machine, image.output);
  return check.parsed() ? Check(image, flags) : Inspect(image);
}

}  // namespace
}  // namespace cudagate::cli

int main(int argc, char** argv) {
  try {
    return cudagate::cli::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {  // Out of memory or threads: never a verdict.
    std::cerr << "cudagate: " << error.what() << '\n';
    return cudagate::cli::kExitUnknown;
  }
}

#include "cli/commands/flags.h"

namespace cudagate::cli {
namespace {

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& purpose, string_view remarks,
                     const Strings& examples) {
  std::string footer = absl::StrCat(remarks, remarks.empty() ? "" : "\n\n", "Examples:");
  for (const std::string& example : examples) absl::StrAppend(&footer, "\n  ", app.get_name(), " ", name, example);
  return *app.add_subcommand(name, purpose)->footer(footer);
}

void AddOutputFlag(CLI::App& command, std::string& output) {
  command.add_option("-o,--output", output, "The format")->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
}

void AddMachineFlags(CLI::App& command, MachineFlags& flags) {
  command.add_option("--host-root", flags.host_root, "Where this machine's files are, if not at /");
  command.add_option("--driver-root", flags.driver_root,
                     "The driver's root within them; by default the usual ones are tried");
}

CLI::Option* AddImage(CLI::App& command, ImageFlags& flags) {
  AddOutputFlag(command, flags.output);
  return command.add_option("IMAGE", flags.image,
                            "A registry reference, oci:DIR[:TAG], docker-archive:FILE or dir:ROOTFS");
}

void AddPlatformFlag(CLI::App& command, ImageFlags& flags) {
  command.add_option("--platform", flags.platform, "The node's platform, such as linux/arm64");
}

void AddConnectionFlags(CLI::App& command, ClusterFlags& flags) {
  command.option_defaults()->group(kClusterGroup);
  command.add_option("--kubeconfig", flags.kubeconfig, "In place of $KUBECONFIG and ~/.kube/config");
  command.add_option("--context", flags.context, "In place of the kubeconfig's current context");
  command.add_option("-n,--namespace", flags.name_space, "In place of the context's namespace");
}

void AddSavedNodesFlag(CLI::App& command, ClusterFlags& flags) {
  command.add_option("--nodes", flags.nodes_file,
                     "The saved output of `nodes -o json`, in place of the cluster's nodes");
}

// For the commands that read pods' images.
void AddClusterFlags(CLI::App& command, ClusterFlags& flags) {
  AddConnectionFlags(command, flags);
  command
      .add_option("--plain-http", flags.plain_http, "A registry that may be read, with your credentials, without TLS")
      ->allow_extra_args(false);
}

void DeclareCheck(CLI::App& app, Flags& flags) {
  CLI::App& check = AddCommand(
      app, "check", "Tell where an image, or the pods in a file, would run",
      "Words after -- replace the image's entrypoint and cmd. Facts left out are tried at every plausible value.\n"
      "Without flags of either group, `kubectl cudagate` judges the cluster, and `cudagate` this machine if it has a\n"
      "GPU.\nExit status: 0 runs or warns, 1 fails, 2 wrong usage, 3 unknown.",
      {" registry.example.com/team/app:1 --gpu A100 --driver 535.104.05 -- python train.py",
       " registry.example.com/team/app:1 --context production", " -f job.yaml", " -f - --nodes nodes.json <job.yaml"});
  CLI::Option* image = AddImage(check, flags.image);
  CLI::Option* env = check.add_option("-e,--env", flags.check.env, "NAME=VALUE, as in a pod's env; may be repeated");
  env->allow_extra_args(false);

  check.option_defaults()->group(kNodeGroup);
  CLI::Option* gpu = check.add_option("--gpu", flags.check.gpu, "A100, \"rtx 4090\", sm_86, 8.6; else this machine's");
  gpu->needs(check.add_option("--driver", flags.check.driver, "The driver's version, such as 535.104.05"));
  check.add_option("--brand", flags.check.brand, "As in NVIDIA_REQUIRE_CUDA: nvidia, tesla, geforce, ...");
  check.add_option("--runtime", flags.check.runtime, "How GPUs reach containers: legacy, cdi or plain");
  check.add_option("--toolkit", flags.check.toolkit, "The NVIDIA Container Toolkit's version, such as 1.17.8");
  AddPlatformFlag(check, flags.image);
  AddMachineFlags(check, flags.check.machine);

  AddClusterFlags(check, flags.cluster);
  AddSavedNodesFlag(check, flags.cluster);
  CLI::Option* file = check.add_option("-f,--filename", flags.files.paths,
                                       "A YAML or JSON file, a directory of them, or -; may be repeated");
  file->excludes(image, env);
  check.add_flag("-R,--recursive", flags.files.recursive, "Also the directories below that of -f")->needs(file);
}

void DeclareClusterCommands(CLI::App& app, Flags& flags) {
  CLI::App& nodes =
      AddCommand(app, "nodes", "Show what the cluster's GPU nodes offer", "", {"", " -o json >nodes.json"});
  AddOutputFlag(nodes, flags.image.output);
  AddConnectionFlags(nodes, flags.cluster);
  AddSavedNodesFlag(nodes, flags.cluster);

  DeclareCheck(app, flags);

  CLI::App& explain = AddCommand(app, "explain", "Tell why a pod is held, pending or failed, or a workload denied", "",
                                 {" train-0", " deployment/serve -n team"});
  explain.add_option("TARGET", flags.target, "POD or TYPE/NAME")->required();
  CLI::App& audit = AddCommand(app, "audit", "Find workloads that cannot use their node, or that enforce would deny",
                               "It exits with 1 if it finds one.", {" -A", " -n team -o json"});
  CLI::App& plan = AddCommand(app, "plan", "Tell which workloads another driver or GPU would break or mend",
                              "It covers all namespaces unless -n is given, and exits with 1 if something breaks.",
                              {" --driver 580.95.05", " --gpu B200 -l cudagate.io/sm=80"});
  plan.add_option("--driver", flags.plan.driver, "The driver that the nodes would get");
  plan.add_option("--gpu", flags.plan.gpu, "The GPU that would replace theirs");
  plan.add_option("-l,--selector", flags.plan.selector, "The nodes that would change; by default all");
  for (CLI::App* command : {&explain, &audit, &plan}) {
    AddOutputFlag(*command, flags.image.output);
    AddClusterFlags(*command, flags.cluster);
    if (command != &plan) AddSavedNodesFlag(*command, flags.cluster);
    if (command != &explain) command->add_flag("-A,--all-namespaces", flags.cluster.all_namespaces, "All namespaces");
  }
}

}  // namespace

void DeclareCommands(CLI::App& app, Flags& flags) {
  app.set_version_flag("--version", CUDAGATE_VERSION);
  app.require_subcommand(0, 1);
  DeclareClusterCommands(app, flags);

  CLI::App& inspect = AddCommand(app, "inspect", "Show the CUDA code in an image, and what it needs", "",
                                 {" registry.example.com/team/app:1", " docker-archive:app.tar -o json"});
  AddImage(inspect, flags.image)->required();
  AddPlatformFlag(inspect, flags.image);

  CLI::App& probe = AddCommand(app, "probe", "Show this machine's GPUs, driver and container runtime", "", {""});
  AddMachineFlags(probe, flags.check.machine);
  AddOutputFlag(probe, flags.image.output);

  CLI::App& completion = AddCommand(app, "completion", "Print a shell's completion script for cudagate",
                                    "kubectl's own completion covers the plugin, through kubectl_complete-cudagate.",
                                    {" bash >~/.local/share/bash-completion/completions/cudagate"});
  completion.add_option("SHELL", flags.shell)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
  app.footer(absl::StrCat("Examples:\n  ", app.get_name(), " nodes\n  ", app.get_name(), " check -f job.yaml\n  ",
                          app.get_name(), " plan --help"));
}

}  // namespace cudagate::cli

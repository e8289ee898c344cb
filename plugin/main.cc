#include "plugin/agent.h"
#include "serve/flags.h"
#include "serve/http_server.h"

namespace cudagate::plugin {
namespace {

int Main(int argc, char** argv) {
  AgentOptions options;
  serve::ServerOptions probes{.port = 8080};
  CLI::App app("Labels this node with its GPUs and driver, and can offer the GPUs to the kubelet.", "cudagate-plugin");
  app.option_defaults()->always_capture_default();
  app.add_option("--node-name", options.node_name, "This Node's name")->required();
  app.add_option("--driver-root", options.driver_root, "Where the driver's file system is mounted");
  app.add_option("--runtime", options.runtime, "How GPUs reach containers here")
      ->check(CLI::IsMember({"legacy", "cdi", "plain"}));
  app.add_option("--toolkit", options.toolkit_version, "The NVIDIA Container Toolkit's version");
  app.add_flag("--advertise", options.advertise, "Offer nvidia.com/gpu to the kubelet");
  app.add_option("--kubelet-directory", options.kubelet_directory, "The kubelet's directory of device plugins");
  app.add_option("--port", probes.port, "For /healthz and /readyz");
  serve::AddDuration(app, "--probe-interval", options.probe_interval, "How often NVML is asked");
  return serve::ParseAndRun(app, argc, argv, [&] {
    ASSIGN_OR_RETURN(const kube::Config config, kube::Config::InCluster());
    const Agent agent(kube::Client(config), options);
    // Ready without a GPU too, or a rollout would stop at the first node that has none.
    const auto answer = [&](const serve::Request& request) {
      return serve::AnswerProbe(request, agent.IsAlive(), true);
    };
    ASSIGN_OR_RETURN(const auto server, serve::HttpServer::Start(probes, answer));
    serve::AwaitShutdown();
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace cudagate::plugin

int main(int argc, char** argv) { return cudagate::serve::RunDaemon(cudagate::plugin::Main, argc, argv); }

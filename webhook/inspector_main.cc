#include "serve/http_server.h"
#include "webhook/flags.h"
#include "webhook/inspector.h"

namespace cudagate::webhook {
namespace {

int Main(int argc, char** argv) {
  Settings settings;
  std::string identity;
  serve::ServerOptions probes{.port = 8080};
  CLI::App app("Reads the images of GPU pods, and releases or fails the pods that are held for it.",
               "cudagate-inspector");
  AddSettingsFlags(app, settings);
  app.add_option("--identity", identity, "This pod's name, for the Lease")->required();
  app.add_option("--port", probes.port, "For /healthz and /readyz");
  return serve::ParseAndRun(app, argc, argv, [&] {
    ASSIGN_OR_RETURN(const kube::Config config, kube::Config::InCluster());
    const Inspector inspector(kube::Client(config), settings, identity);
    const auto answer = [&](const serve::Request& request) {
      return serve::AnswerProbe(request, inspector.IsAlive(), inspector.IsReady());
    };
    ASSIGN_OR_RETURN(const auto server, serve::HttpServer::Start(probes, answer));
    serve::AwaitShutdown();
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace cudagate::webhook

int main(int argc, char** argv) { return cudagate::serve::RunDaemon(cudagate::webhook::Main, argc, argv); }

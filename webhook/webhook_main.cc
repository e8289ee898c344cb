#include "webhook/admission.h"
#include "webhook/flags.h"

namespace cudagate::webhook {
namespace {

int Main(int argc, char** argv) {
  Settings settings;
  serve::ServerOptions https{.port = 8443};
  absl::Duration drain = absl::Seconds(3);
  CLI::App app("Steers, holds or denies GPU pods as they are created and bound.", "cudagate-webhook");
  AddSettingsFlags(app, settings);
  app.add_option("--port", https.port, "For the webhooks, /healthz and /readyz");
  app.add_option("--tls-certificate", https.certificate_file, "A PEM file")->required();
  app.add_option("--tls-key", https.key_file, "A PEM file")->required();
  serve::AddDuration(app, "--drain", drain,
                     "How long to go on answering after SIGTERM, until the Service has dropped this pod");
  return serve::ParseAndRun(app, argc, argv, [&] {
    ASSIGN_OR_RETURN(const kube::Config config, kube::Config::InCluster());
    Admission admission(kube::Client(config), settings);
    const auto answer = [&](const serve::Request& request) { return admission.Serve(request); };
    ASSIGN_OR_RETURN(const auto server, serve::HttpServer::Start(https, answer));
    serve::AwaitShutdown();
    absl::SleepFor(drain);
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace cudagate::webhook

int main(int argc, char** argv) { return cudagate::serve::RunDaemon(cudagate::webhook::Main, argc, argv); }

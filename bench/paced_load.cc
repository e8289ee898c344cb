// Posts one body at an even pace, and prints the 99th percentile of the latency in milliseconds.
// wrk can pause only for whole milliseconds, and so sends in bursts.
//
//   paced-load URL BODY_FILE PER_SECOND SECONDS
#include <iostream>
#include <thread>

#include "absl/time/clock.h"
#include "base/http_client.h"
#include "serve/lifecycle.h"

namespace cudagate {
namespace {

constexpr int kClients = 8;

int Main(int argc, char** argv) {
  if (argc != 5) return 2;
  const HttpRequest request{
      .method = "POST", .url = argv[1], .body = ReadFile(argv[2]).value(), .tls = {.insecure = true}, .proxy = ""};
  const int rate = std::stoi(argv[3]);
  std::vector<absl::Duration> latencies(static_cast<size_t>(rate) * std::stoi(argv[4]));
  const absl::Time start = absl::Now() + absl::Seconds(1);
  std::atomic<int> failures = 0;
  const auto send = [&](int first) {
    while (absl::Now() < start - absl::Milliseconds(100)) Fetch(request).IgnoreError();  // Opens the connections.
    for (size_t turn = first; turn < latencies.size(); turn += kClients) {
      absl::SleepFor(start + absl::Seconds(turn) / rate - absl::Now());
      const absl::Time sent = absl::Now();
      if (!Fetch(request).value_or(HttpResponse()).ok()) ++failures;
      latencies[turn] = absl::Now() - sent;
    }
  };
  {
    std::vector<std::jthread> clients;
    for (int client = 0; client < kClients; ++client) clients.emplace_back(send, client);
  }
  std::ranges::sort(latencies);
  std::cout << absl::ToDoubleMilliseconds(latencies[latencies.size() * 99 / 100]) << '\n';
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace cudagate

int main(int argc, char** argv) { return cudagate::serve::RunDaemon(cudagate::Main, argc, argv); }

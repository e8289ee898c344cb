// Prometheus metrics. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/time/time.h"
#include "serve/http_server.h"

namespace prometheus {
class Registry;
}

namespace cudagate::serve {

struct Metric {
  const char* name;
  const char* help;
};

class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  Metrics();

  void Count(const Metric& counter, const Labels& labels, double amount = 1);
  void Observe(const Metric& histogram, const Labels& labels, absl::Duration duration);
  void Set(const Metric& gauge, const Labels& labels, double value);

  Response Serve() const;

 private:
  std::shared_ptr<prometheus::Registry> registry_;
};

}  // namespace cudagate::serve

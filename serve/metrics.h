// Prometheus metrics. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>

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

  void Count(const Metric& counter, const Labels& labels);
  void Set(const Metric& gauge, const Labels& labels, double value);

  Response Serve() const;

 private:
  std::shared_ptr<prometheus::Registry> registry_;
};

}  // namespace cudagate::serve

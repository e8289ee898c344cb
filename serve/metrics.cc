#include "serve/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace cudagate::serve {

Metrics::Metrics() : registry_(std::make_shared<prometheus::Registry>()) {}

void Metrics::Count(const Metric& counter, const Labels& labels) {
  prometheus::BuildCounter().Name(counter.name).Help(counter.help).Register(*registry_).Add(labels).Increment();
}

void Metrics::Set(const Metric& gauge, const Labels& labels, double value) {
  prometheus::BuildGauge().Name(gauge.name).Help(gauge.help).Register(*registry_).Add(labels).Set(value);
}

Response Metrics::Serve() const {
  return {200,
          prometheus::TextSerializer().Serialize(registry_->Collect()),
          {{"Content-Type", "text/plain; version=0.0.4"}}};
}

}  // namespace cudagate::serve

#include "serve/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace cudagate::serve {

Metrics::Metrics() : registry_(std::make_shared<prometheus::Registry>()) {}

void Metrics::Count(const Metric& counter, const Labels& labels, double amount) {
  prometheus::BuildCounter().Name(counter.name).Help(counter.help).Register(*registry_).Add(labels).Increment(amount);
}

void Metrics::Observe(const Metric& histogram, const Labels& labels, absl::Duration duration) {
  // From a review that is answered from memory to the scan of a large image.
  static const prometheus::Histogram::BucketBoundaries kSeconds = {0.0001, 0.00025, 0.001, 0.005, 0.025, 0.1, 0.5,
                                                                   1,      2.5,     10,    30,    100,   300, 1000};
  prometheus::BuildHistogram()
      .Name(histogram.name)
      .Help(histogram.help)
      .Register(*registry_)
      .Add(labels, kSeconds)
      .Observe(absl::ToDoubleSeconds(duration));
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

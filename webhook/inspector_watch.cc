#include "webhook/inspector_watch.h"

#include "base/sleep.h"
#include "cluster/metrics.h"
#include "cluster/pod_actions.h"

namespace cudagate::webhook {

InspectorWatch::InspectorWatch(const kube::Client& client, const Settings& settings)
    : client_(client),
      settings_(settings),
      lease_(client, settings.lease.Collection(),
             {[this](const std::string& /*key*/, const Json& lease) {
                expiry_millis_ = absl::ToUnixMillis(kube::Lease::ExpiryOf(lease));
              },
              [this](const std::string& /*key*/) { expiry_millis_ = 0; }, NoteWatchError}),
      sweeper_([this](const std::stop_token& stop) { Sweep(stop); }) {}

bool InspectorWatch::InspectorIsUp() const { return absl::ToUnixMillis(absl::Now()) < expiry_millis_; }

void InspectorWatch::Sweep(const std::stop_token& stop) const {
  const absl::Duration max_hold = settings_.max_hold;
  // An inspector can renew its Lease and still get nothing done. That is rare, and listing pods is costly.
  const absl::Duration distrust = std::max(2 * max_hold, absl::Minutes(2));
  absl::Time swept = absl::Now();
  while (SleepFor(absl::Seconds(1), stop)) {
    const bool up = InspectorIsUp();
    OwnMetrics().Set(kInspectorUp, {}, up ? 1 : 0);
    if (absl::Now() - swept < (up ? distrust : std::min(max_hold / 4, absl::Seconds(30)))) continue;
    swept = absl::Now();
    NoteError("release overdue pods",
              up ? ReleaseHeldPods(client_, settings_, distrust, "the cudagate inspector did not get to it")
                 : ReleaseHeldPods(client_, settings_, max_hold, "the cudagate inspector is not running"));
  }
}

}  // namespace cudagate::webhook

#include "webhook/inspector_watch.h"

#include "base/sleep.h"
#include "serve/log.h"
#include "webhook/cluster.h"
#include "webhook/pod_actions.h"

namespace cudagate::webhook {

InspectorWatch::InspectorWatch(const kube::Client& client, const Settings& settings)
    : client_(client),
      settings_(settings),
      lease_(client, settings.lease.Collection(),
             {[this](const std::string& /*key*/, const Json& lease) {
                expiry_millis_ = absl::ToUnixMillis(kube::Lease::ExpiryOf(lease));
              },
              [this](const std::string& /*key*/) { expiry_millis_ = 0; }, LogWatchError}),
      sweeper_([this](const std::stop_token& stop) {
        while (SleepFor(std::min(settings_.max_hold / 4, absl::Seconds(30)), stop)) {
          if (!InspectorIsUp()) ReleaseOverduePods();
        }
      }) {}

bool InspectorWatch::InspectorIsUp() const { return absl::ToUnixMillis(absl::Now()) < expiry_millis_; }

void InspectorWatch::ReleaseOverduePods() const {
  absl::Status status;
  const auto release_if_overdue = [&](const Json& object) {
    const Pod pod = Pod::Parse(object, StringAt(object, "metadata", "namespace"), settings_);
    if (!pod.IsHeld() || absl::Now() - pod.created < settings_.max_hold) return;
    const absl::Status released = ReleasePod(client_, pod, {});
    if (released.ok())
      PostOn(client_, pod.ref, kUnchecked, "released without a check: the cudagate inspector is not running");
    if (!absl::IsAborted(released)) status.Update(released);  // Then another replica was first.
  };
  status.Update(client_.List(UnscheduledPods(), release_if_overdue).status());
  if (!status.ok()) serve::LogWarning("cannot release overdue pods; retrying", {{"error", status.message()}});
}

}  // namespace cudagate::webhook

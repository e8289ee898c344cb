#include "inspector/inspector.h"

#include "base/sleep.h"
#include "cluster/metrics.h"

namespace cudagate::inspector {
namespace {

constexpr absl::Duration kLeaseDuration = absl::Seconds(15);

absl::Time ClaimDeadline() { return absl::Now() + absl::Seconds(2); }

}  // namespace

Inspector::Inspector(const kube::Client& client, policy::Settings settings, const policy::InspectorSettings& own,
                     std::string identity, const Clock& clock)
    : tracker_(std::bind_front(&Inspector::Attend, this), settings.max_hold, clock),
      view_(client, std::move(settings), clock, cluster::NewManifests::kFetch,
            std::bind_front(&PodTracker::WakeNamespace, &tracker_)),
      visitor_(view_, own),
      workload_visitor_(view_, visitor_, own),
      identity_(std::move(identity)),
      pods_(client, policy::PendingPods(),
            {[this](const std::string& key, const Json& object) {
               tracker_.Track(key, view_.reader.ReadPod(object, StringAt(object, "metadata", "namespace"),
                                                        ClaimDeadline(), cluster::PodReader::Claiming::kToFollow));
             },
             [this](const std::string& key) { tracker_.Untrack(key); }, cluster::NoteWatchError},
            policy::PodFields()),
      jobs_(client, "/apis/batch/v1/jobs", WorkloadHandlers("Job"), policy::WorkloadFields()),
      cron_jobs_(client, "/apis/batch/v1/cronjobs", WorkloadHandlers("CronJob"), policy::WorkloadFields()),
      queued_workloads_(client, policy::kKueueGroup,
                        {{"workloads", QueuedWorkloadHandlers(), policy::QueuedWorkload::Fields()}}),
      lease_keeper_([this](const std::stop_token& stop) { KeepLease(stop); }) {}

kube::WatchHandlers Inspector::WorkloadHandlers(const std::string& kind) {
  const auto untrack = [this, kind](const std::string& key) { tracker_.Untrack(absl::StrCat(key, " ", kind)); };
  const auto track = [=, this](const std::string& key, Json object) {
    if (kind == "Job" && At(object, "spec", "suspend") != true) {
      untrack(key);
      return;
    }
    object.update({{"apiVersion", "batch/v1"}, {"kind", kind}});  // The items of a list lack them.
    policy::Pod pod = view_.reader.ReadWorkload(object, StringAt(object, "metadata", "namespace"), ClaimDeadline());
    tracker_.Track(absl::StrCat(key, " ", kind), std::move(pod));
  };
  return {track, untrack, cluster::NoteWatchError};
}

kube::WatchHandlers Inspector::QueuedWorkloadHandlers() {
  const auto untrack = [this](const std::string& key) { tracker_.Untrack(key + " Workload"); };
  const auto track = [=, this](const std::string& key, const Json& object) {
    if (std::optional<policy::Pod> stand_in = workload_visitor_.StandInFor(object)) {
      tracker_.Track(key + " Workload", *std::move(stand_in));
    } else {
      untrack(key);
    }
  };
  return {track, untrack, cluster::NoteWatchError};
}

std::optional<absl::Time> Inspector::Attend(const std::shared_ptr<const policy::Pod>& pod, Visit& visit,
                                            const std::stop_token& stop) {
  // Only at the start, when the pods may be listed before the nodes.
  while (!view_.IsSynced()) {
    if (!SleepFor(absl::Milliseconds(50), stop)) return absl::InfiniteFuture();
  }
  if (pod->ref.kind == "Workload") return workload_visitor_.Attend(*pod, visit);
  const std::shared_ptr<const policy::RuleBook> rules = view_.rules.Current();
  if (!pod->source && pod->rule_book == rules) return visitor_.Attend(pod, visit);
  policy::Pod anew = pod->source ? view_.reader.ReadPod(*pod->source, pod->ref.name_space, ClaimDeadline()) : *pod;
  policy::ApplyRules(rules, anew);
  return visitor_.Attend(std::make_shared<const policy::Pod>(std::move(anew)), visit);
}

void Inspector::KeepLease(const std::stop_token& stop) {
  const kube::Lease& lease = view_.settings.lease;
  do {
    // The Lease promises that held pods will be seen to, so it lapses if the tracker hangs or sees no pods.
    tracker_.PublishGauges();
    pulse_.Beat();
    if (!view_.IsSynced() || !pods_.IsCurrent()) continue;
    const absl::Status status = lease.Renew(view_.client, identity_, view_.clock.Now(), kLeaseDuration);
    cluster::NoteError("renew the Lease", status);
    if (status.ok()) lease_taken_ = true;
  } while (SleepFor(lease_taken_ ? kLeaseDuration / 5 : absl::Milliseconds(500), stop));
  cluster::NoteError("release the Lease", lease.Release(view_.client.Until(absl::Now() + absl::Seconds(2)), identity_));
}

}  // namespace cudagate::inspector

// Follows the cluster's workloads, and keeps a report for each that has a finding. It writes only on a change.
#pragma once

#include <list>

#include "base/backoff.h"
#include "cluster/view.h"
#include "inspector/publish/policy_report.h"

namespace cudagate::inspector {

// Its watches run until it is destroyed. One thread calls Update.
class ReportWriter {
 public:
  // The arguments must outlive it.
  ReportWriter(cluster::View& view, const ReportApi& api);

  // Judges the workloads that have changed or are due.
  void Update(const std::stop_token& stop);

  const ReportApi& api() const { return api_; }

 private:
  // An object that describes a GPU pod: a workload with a template, or a pod that none of those made.
  struct Source {
    kube::ObjectRef workload;
    policy::Pod pod;
  };
  using Sources = std::vector<std::shared_ptr<const Source>>;

  // What is known of the last time that a workload was judged.
  struct Judged {
    Sources sources;
    uint64_t generation = 0;
    std::shared_ptr<const policy::RuleBook> rules;
    std::string content;  // Of the report that it should have. Empty for none.
    absl::Time due;
    Backoff retry{absl::Seconds(2), absl::Minutes(10)};
  };

  void Watch(const char* api_version, const char* kind, const std::string& query = "");
  std::shared_ptr<const Source> SourceOf(const Json& object);
  // None while an image is not known, since a report must not vanish for a registry's outage.
  std::optional<ReportResults> ResultsOf(const Sources& sources);
  // `key` is the report's "NAMESPACE/NAME", and `stored` the hash of what it says now.
  void Judge(const std::string& key, std::string stored, bool has_new_image, Judged& judged);
  absl::Status Write(const std::string& key, const Json& report);

  cluster::View& view_;
  const ReportApi& api_;
  const kube::Client writer_;
  std::map<std::string, Judged> judged_;  // By the report's key.
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Source>> sources_ ABSL_GUARDED_BY(mutex_);  // By kind and key.
  StringMap stored_ ABSL_GUARDED_BY(mutex_);
  std::list<kube::Watcher> watchers_;
};

// Looks for a report API now and then, and runs a ReportWriter while there is one. Runs until it is destroyed.
class ReportKeeper {
 public:
  // `view` must outlive it. If it is not `enabled`, it only removes the reports that we wrote earlier.
  ReportKeeper(cluster::View& view, bool enabled);

 private:
  void Run(const std::stop_token& stop);
  absl::Status ChooseApi();

  cluster::View& view_;
  const bool enabled_;
  std::optional<ReportWriter> writer_;
  std::set<const ReportApi*> cleared_;
  std::jthread thread_;
};

}  // namespace cudagate::inspector

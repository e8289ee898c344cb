#include "inspector/publish/report_writer.h"

#include "base/sleep.h"
#include "cluster/metrics.h"

namespace cudagate::inspector {
namespace {

// A tag may have moved, or a crash may have been remembered.
constexpr absl::Duration kJudgedAgainAfter = absl::Minutes(10);
constexpr absl::Duration kApisSoughtEvery = absl::Seconds(15);
constexpr double kReportsPerSecond = 20;

// Empty only for no report.
std::string ContentOf(const Json& report) {
  return report.is_null() ? "" : "hash " + StringAt(report, "metadata", "annotations", kContentAnnotation);
}

// Whether a workload that is watched has its template.
bool IsCoveredByItsOwner(const Json& object) {
  const std::optional<kube::ObjectRef> owner = kube::ControllerOf(object, "");
  if (!owner || !IsOneOf(owner->api_version, {"apps/v1", "batch/v1"})) return false;
  return owner->kind != "ReplicaSet" || At(object, "metadata", "labels").contains("pod-template-hash");
}

}  // namespace

ReportWriter::ReportWriter(cluster::View& view, const ReportApi& api)
    : view_(view), api_(api), writer_(view.client.WritingAtMost(kReportsPerSecond)) {
  const auto note = [this](const std::string& key, const Json& report) {
    const absl::MutexLock lock(&mutex_);
    stored_[key] = ContentOf(report);
  };
  const auto forget = [this](const std::string& key) {
    const absl::MutexLock lock(&mutex_);
    stored_.erase(key);
  };
  watchers_.emplace_back(view.client, api.Ours(), kube::WatchHandlers{note, forget, cluster::NoteWatchError},
                         Strings{"metadata.annotations"});
  for (const char* kind : {"Deployment", "StatefulSet", "DaemonSet"}) Watch("apps/v1", kind);
  for (const char* kind : {"CronJob", "Job"}) Watch("batch/v1", kind);
  Watch("v1", "Pod", "?fieldSelector=" + UrlEscape("status.phase!=Succeeded"));
}

void ReportWriter::Watch(const char* api_version, const char* kind, const std::string& query) {
  const auto forget = [=, this](const std::string& key) {
    const absl::MutexLock lock(&mutex_);
    sources_.erase(absl::StrCat(kind, " ", key));
  };
  const auto note = [=, this](const std::string& key, Json object) {
    object.update({{"apiVersion", api_version}, {"kind", kind}});  // The items of a list lack them.
    std::shared_ptr<const Source> source = SourceOf(object);
    if (!source) {
      forget(key);
      return;
    }
    const absl::MutexLock lock(&mutex_);
    sources_[absl::StrCat(kind, " ", key)] = std::move(source);
  };
  Strings fields = string_view(kind) == "Pod" ? policy::PodFields() : policy::WorkloadFields();
  fields.emplace_back("metadata.ownerReferences");
  watchers_.emplace_back(view_.client, kube::PathOf(api_version, absl::AsciiStrToLower(kind) + "s", "") + query,
                         kube::WatchHandlers{note, forget, cluster::NoteWatchError}, fields);
}

std::shared_ptr<const ReportWriter::Source> ReportWriter::SourceOf(const Json& object) {
  if (IsCoveredByItsOwner(object)) return nullptr;
  const std::string& name_space = StringAt(object, "metadata", "namespace");
  const absl::Time deadline = absl::Now() + absl::Seconds(2);
  const bool is_pod = StringAt(object, "kind") == "Pod";
  policy::Pod pod = is_pod ? view_.reader.ReadPod(object, name_space, deadline, cluster::PodReader::Claiming::kToFollow)
                           : view_.reader.ReadWorkload(object, name_space, deadline);
  if (pod.containers.empty() && pod.annotation_errors.empty()) return nullptr;
  kube::ObjectRef workload = is_pod ? pod.owner.value_or(pod.ref) : pod.ref;
  if (workload.kind == "Node") return nullptr;  // A mirror pod's owner is in no namespace.
  return std::make_shared<const Source>(Source{std::move(workload), std::move(pod)});
}

std::optional<ReportResults> ReportWriter::ResultsOf(const Sources& sources) {
  ReportResults results;
  for (const std::shared_ptr<const Source>& source : sources) {
    policy::Pod pod = source->pod;
    policy::ApplyRules(view_.rules.Current(), pod);
    if (view_.modes.OfPod(pod) == compat::Mode::kOff) continue;
    const absl::Time deadline = absl::Now() + absl::Seconds(1);
    const cluster::Decided decided =
        view_.decider.DecideOn(pod, view_.catalog.Lookup(pod, {.recent_for = kJudgedAgainAfter}, deadline));
    if (decided.grounds.image_is_open && pod.annotation_errors.empty()) return std::nullopt;
    const bool is_unfit = decided.decision->Denies() || decided.decision->would_be_denied;
    const bool is_denied = is_unfit && !view_.repairer.Find(pod, decided, {deadline, true});
    AddResults(source->workload, pod, is_denied, *view_.decider.Explain(pod, decided), results);
  }
  return results;
}

absl::Status ReportWriter::Write(const std::string& key, const Json& report) {
  const std::pair<std::string, std::string> name = absl::StrSplit(key, '/');
  const std::string path = kube::PathOf(api_.version, api_.plural, name.first, name.second);
  absl::Status status =
      report.is_null() ? writer_.Delete(path) : writer_.Patch(path, kube::PatchType::kApply, report).status();
  if (absl::IsNotFound(status) && report.is_null()) status = absl::OkStatus();
  cluster::NoteError("write a policy report", status, key);
  if (!status.ok()) return status;
  // The watch says so too, but maybe only after the next round.
  const absl::MutexLock lock(&mutex_);
  if (report.is_null()) {
    stored_.erase(key);
  } else {
    stored_[key] = ContentOf(report);
  }
  return status;
}

void ReportWriter::Judge(const std::string& key, std::string stored, bool has_new_image, Judged& judged) {
  const absl::Time now = view_.clock.Now();
  const std::optional<ReportResults> results = ResultsOf(judged.sources);
  // The new image may never be read, and the findings of the old one must not outlast it.
  if (has_new_image && !stored.empty() && !results && Write(key, Json()).ok()) stored.clear();
  const Json report =
      !results || results->empty() ? Json() : ReportOf(api_, judged.sources.front()->workload, *results, now);
  const std::string content = ContentOf(report);
  const bool is_done = results && (content == stored || Write(key, report).ok());
  judged.content = is_done ? content : stored;
  if (is_done) judged.retry.NoteSuccess();
  judged.due = now + (is_done ? kJudgedAgainAfter : judged.retry.NoteFailure(now));
}

void ReportWriter::Update(const std::stop_token& stop) {
  if (!view_.IsSynced() || !std::ranges::all_of(watchers_, &kube::Watcher::synced)) return;
  std::map<std::string, Sources> by_report;
  absl::ReleasableMutexLock reading(&mutex_);
  for (const auto& [key, source] : sources_)
    by_report[absl::StrCat(source->workload.name_space, "/", NameOfReport(source->workload))].push_back(source);
  StringMap stored = stored_;
  reading.Release();
  for (const auto& [key, content] : stored) by_report[key];
  std::erase_if(judged_, [&](const auto& entry) { return !by_report.contains(entry.first); });
  const uint64_t generation = view_.nodes.fleet().generation();
  const std::shared_ptr<const policy::RuleBook> rules = view_.rules.Current();
  for (auto& [key, sources] : by_report) {
    Judged& judged = judged_[key];
    const bool is_same = judged.sources == sources && judged.generation == generation && judged.rules == rules &&
                         judged.content == stored[key];
    if (stop.stop_requested() || (is_same && view_.clock.Now() < judged.due)) continue;
    const bool has_new_image =
        !judged.sources.empty() && !sources.empty() && !sources.front()->pod.HasImagesOf(judged.sources.front()->pod);
    judged.sources = std::move(sources);
    judged.generation = generation;
    judged.rules = rules;
    Judge(key, stored[key], has_new_image, judged);
  }
}

ReportKeeper::ReportKeeper(cluster::View& view, bool enabled)
    : view_(view), enabled_(enabled), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void ReportKeeper::Run(const std::stop_token& stop) {
  absl::Time next_search = absl::InfinitePast();
  // A large fleet that keeps changing must not take a whole core.
  for (absl::Duration spent; SleepFor(absl::Seconds(1) + std::min(10 * spent, absl::Minutes(2)), stop);) {
    const absl::Time began = absl::Now();
    if (began >= next_search) {
      cluster::NoteError("look for a report API", ChooseApi());
      next_search = began + kApisSoughtEvery;
    }
    if (writer_) writer_->Update(stop);
    spent = absl::Now() - began;
  }
}

absl::Status ReportKeeper::ChooseApi() {
  const ReportApi* chosen = nullptr;
  std::vector<const ReportApi*> others;
  for (const ReportApi& api : kReportApis) {
    const absl::StatusOr<Json> group = view_.client.Get(absl::StrCat("/apis/", api.version));
    if (absl::IsNotFound(group.status())) continue;
    RETURN_IF_ERROR(group.status());
    if (std::ranges::none_of(ArrayAt(*group, "resources"),
                             [&](const Json& one) { return StringAt(one, "name") == api.plural; }))
      continue;
    if (enabled_ && chosen == nullptr) {
      chosen = &api;
    } else if (!cleared_.contains(&api)) {
      others.push_back(&api);
    }
  }
  if (writer_ && &writer_->api() != chosen) writer_.reset();
  if (!writer_ && chosen != nullptr) writer_.emplace(view_, *chosen);
  cleared_.erase(chosen);
  for (const ReportApi* api : others) {
    RETURN_IF_ERROR(RemoveReports(view_.client, *api));
    cleared_.insert(api);
  }
  return absl::OkStatus();
}

}  // namespace cudagate::inspector

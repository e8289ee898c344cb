#include "kube/events.h"

#include "absl/time/clock.h"
#include "base/sha256.h"

namespace cudagate::kube {
namespace {

std::string EventName(const Event& event) {
  const std::string identity =
      absl::StrJoin({event.subject.uid, event.reason, event.key.empty() ? event.message : event.key}, "\n");
  return "cudagate." + Sha256Of(identity).substr(0, 24);
}

std::string EventPath(const Event& event, const std::string& name = "") {
  return PathOf("v1", "events", event.subject.name_space.empty() ? "default" : event.subject.name_space, name);
}

Json Occurrence(const Event& event, int64_t count) {
  return {{"count", count},
          {"lastTimestamp", absl::FormatTime(absl::RFC3339_sec, absl::Now(), absl::UTCTimeZone())},
          {"message", Shorten(Printable(event.message), 1024)}};
}

absl::StatusOr<Json> RepeatEvent(const Client& client, const Event& event) {
  const std::string path = EventPath(event, EventName(event));
  ASSIGN_OR_RETURN(const Json first, client.Get(path));
  return client.Patch(path, PatchType::kMerge, Occurrence(event, AsInteger(At(first, "count")) + 1));
}

}  // namespace

absl::StatusOr<Json> PostEvent(const Client& client, const Event& event) {
  const ObjectRef& subject = event.subject;
  Json object = Occurrence(event, 1);
  object.update({
      {"metadata", {{"name", EventName(event)}}},
      {"involvedObject",
       {{"apiVersion", subject.api_version},
        {"kind", subject.kind},
        {"namespace", subject.name_space},
        {"name", subject.name},
        {"uid", subject.uid}}},
      {"type", event.warning ? "Warning" : "Normal"},
      {"reason", event.reason},
      {"source", {{"component", "cudagate"}}},
      {"firstTimestamp", At(object, "lastTimestamp")},
  });
  absl::StatusOr<Json> stored = client.Create(EventPath(event), object);
  if (absl::IsAlreadyExists(stored.status())) return RepeatEvent(client, event);
  return stored;
}

}  // namespace cudagate::kube

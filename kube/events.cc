#include "kube/events.h"

#include "absl/time/clock.h"
#include "base/sha256.h"

namespace cudagate::kube {

absl::StatusOr<Json> PostEvent(const Client& client, const Event& event) {
  const ObjectRef& subject = event.subject;
  const std::string identity =
      absl::StrJoin({subject.uid, event.reason, event.key.empty() ? event.message : event.key}, "\n");
  const std::string name = "cudagate." + Sha256Of(identity).substr(0, 24);
  const std::string now = absl::FormatTime(absl::RFC3339_sec, absl::Now(), absl::UTCTimeZone());
  const std::string message = Shorten(Printable(event.message), 1024);
  const Json object = {
      {"metadata", {{"name", name}, {"annotations", event.annotations}}},
      {"involvedObject",
       {{"apiVersion", subject.api_version},
        {"kind", subject.kind},
        {"namespace", subject.name_space},
        {"name", subject.name},
        {"uid", subject.uid}}},
      {"type", event.warning ? "Warning" : "Normal"},
      {"reason", event.reason},
      {"message", message},
      {"source", {{"component", "cudagate"}}},
      {"firstTimestamp", now},
      {"lastTimestamp", now},
      {"count", 1},
  };
  const std::string name_space = subject.name_space.empty() ? "default" : subject.name_space;
  absl::StatusOr<Json> stored = client.Create(PathOf("v1", "events", name_space), object);
  if (absl::IsAlreadyExists(stored.status())) {
    const std::string path = PathOf("v1", "events", name_space, name);
    ASSIGN_OR_RETURN(const Json first, client.Get(path));
    stored = client.Patch(path, PatchType::kMerge,
                          {{"count", AsInteger(At(first, "count")) + 1}, {"lastTimestamp", now}, {"message", message}});
  }
  return stored;
}

}  // namespace cudagate::kube

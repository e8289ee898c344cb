#include "cli/report/object_state.h"

#include "kube/objects.h"
#include "policy/settings.h"

namespace cudagate::cli {
namespace {

// ": REASON: MESSAGE", as far as there are such.
std::string CauseIn(const Json& status) {
  std::string cause;
  for (const char* key : {"reason", "message"}) {
    if (!StringAt(status, key).empty()) absl::StrAppend(&cause, ": ", Shorten(StringAt(status, key), 1024));
  }
  return cause;
}

// The message may be the end of a log.
Json WithLastLine(Json ended) {
  const string_view message = absl::StripTrailingAsciiWhitespace(StringAt(ended, "message"));
  ended["message"] = std::string(message.substr(message.rfind('\n') + 1));
  return ended;
}

void AddContainerStates(const Json::array_t& statuses, Strings& lines) {
  for (const Json& status : statuses) {
    const std::string container = "Container " + Quoted(StringAt(status, "name"));
    if (const Json& waiting = At(status, "state", "waiting"); !waiting.is_null())
      lines.push_back(container + " is waiting" + CauseIn(waiting));
    const Json& ended = At(status, At(status, "state").contains("terminated") ? "state" : "lastState", "terminated");
    if (const int64_t code = AsInteger(At(ended, "exitCode")); code != 0)
      lines.push_back(absl::StrCat(container, " exited with status ", code, CauseIn(WithLastLine(ended))));
    if (const int64_t restarts = AsInteger(At(status, "restartCount")); restarts > 1)
      lines.push_back(absl::StrCat(container, " has been restarted ", restarts, " times"));
  }
}

}  // namespace

Strings StateOfPod(const Json& pod) {
  const Json& status = At(pod, "status");
  const std::string& phase = StringAt(status, "phase");
  const std::string& node = StringAt(pod, "spec", "nodeName");
  Strings lines = {absl::StrCat(phase, node.empty() ? "" : " on node ", node, CauseIn(status))};
  if (phase == "Pending") {
    for (const Json& gate : ArrayAt(pod, "spec", "schedulingGates")) {
      lines.push_back(
          StringAt(gate, "name") == policy::kGateName
              ? "Held by cudagate, until its image has been read or maxHold has passed"
              : absl::StrCat("Held by the gate ", Quoted(StringAt(gate, "name")), ", which is not cudagate's"));
    }
    for (const Json& condition : ArrayAt(status, "conditions")) {
      const bool unscheduled =
          StringAt(condition, "type") == "PodScheduled" && StringAt(condition, "status") == "False";
      if (unscheduled && StringAt(condition, "reason") != "SchedulingGated")
        lines.push_back("Not scheduled" + CauseIn(condition));
    }
  }
  AddContainerStates(ArrayAt(status, "initContainerStatuses"), lines);
  AddContainerStates(ArrayAt(status, "containerStatuses"), lines);
  return lines;
}

Strings StateOfWorkload(const Json& workload) {
  Strings lines;
  for (const Json& condition : ArrayAt(workload, "status", "conditions")) {
    if (absl::StrContains(StringAt(condition, "type"), "Fail") && StringAt(condition, "status") == "True")
      lines.push_back(StringAt(condition, "type") + CauseIn(condition));
  }
  return lines;
}

void AddNotableEvents(const kube::Client& client, const Json& object, Strings& lines) {
  std::map<std::string, std::pair<absl::Time, std::string>> latest;
  const auto add = [&](const Json& event) {
    if (StringAt(event, "type") != "Warning" && StringAt(event, "source", "component") != "cudagate") return;
    const auto says_it = [&](const std::string& line) { return absl::EndsWith(line, StringAt(event, "message")); };
    if (std::ranges::any_of(lines, says_it)) return;
    const absl::Time time = std::max(kube::TimeOf(At(event, "lastTimestamp")), kube::TimeOf(At(event, "eventTime")));
    const std::pair seen(time, "Event" + CauseIn(event));
    auto& known = latest.try_emplace(StringAt(event, "reason"), seen).first->second;
    known = std::max(known, seen);
  };
  const std::string selector = UrlEscape("involvedObject.uid=" + StringAt(object, "metadata", "uid"));
  const std::string events = kube::PathOf("v1", "events", StringAt(object, "metadata", "namespace"));
  client.List(events + "?fieldSelector=" + selector, add).IgnoreError();
  for (const auto& [reason, event] : latest) lines.push_back(event.second);
}

}  // namespace cudagate::cli

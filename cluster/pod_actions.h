// Everything that cudagate does to a pod that exists. Each change applies only to the version that was judged.
#pragma once

#include <string>

#include "cluster/catalog.h"
#include "policy/steering.h"

namespace cudagate::webhook {

// The reasons of events. The first is also that of a failed pod.
inline constexpr char kIncompatible[] = "CudaIncompatible";
inline constexpr char kWarned[] = "CudaWarning";
inline constexpr char kUnchecked[] = "CudaUnchecked";
inline constexpr char kSteered[] = "CudaSteered";

// Steers the pod and removes our gate, in one update. Aborted if the pod has changed.
absl::Status ReleasePod(const kube::Client& client, const Pod& pod, const Steering& steering);

// Releases, unchecked and unsteered, every pod that has been held for longer than `age`, and tells each `why`.
absl::Status ReleaseHeldPods(const kube::Client& client, const Settings& settings, absl::Duration age,
                             const std::string& why);

// Posts the cause on the pod's top owner, and tells whether the pod may be failed. One round of pods per owner and
// image may: those that existed when the first was. Failing later ones too would make their controller loop.
absl::StatusOr<bool> ClaimFailure(const kube::Client& client, const Pod& pod, const ImageStates& images,
                                  const std::string& cause);

// Posts the cause on the top owner of a pod that has one, as a repeat of the event that is there.
void PostDenial(const kube::Client& client, const Pod& pod, const ImageStates& images, const std::string& cause);

// Aborted if the pod has changed.
absl::Status FailPod(const kube::Client& client, const Pod& pod, const std::string& cause);

// A failure is only logged.
void PostOn(const kube::Client& client, const kube::ObjectRef& subject, const char* reason, const std::string& message);

}  // namespace cudagate::webhook

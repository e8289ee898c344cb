// Everything that cudagate does to a pod that exists. Each change applies only to the version that was judged.
#pragma once

#include <string>

#include "cluster/catalog.h"
#include "policy/steering.h"

namespace cudagate::cluster {

// The reasons of events. The first is also that of a failed pod.
inline constexpr char kIncompatible[] = "CudaIncompatible";
inline constexpr char kWarned[] = "CudaWarning";
inline constexpr char kUnchecked[] = "CudaUnchecked";
inline constexpr char kSteered[] = "CudaSteered";

// Steers the pod and removes our gate, in one update. A conflict if the pod has changed.
absl::Status ReleasePod(const kube::Client& client, const policy::Pod& pod, const policy::Steering& steering);

// Releases, unchecked and unsteered, every pod that is held and was created by `cutoff`, and tells each `why`.
absl::Status ReleaseHeldPods(const kube::Client& client, const policy::Settings& settings, absl::Time cutoff,
                             const std::string& why);

enum class Claim { kMayFail, kRoundSpent };

// Posts the cause on the pod's top owner, and tells whether the pod may be failed. When the first pod of an owner is
// failed for an image, the pods that exist by then are failed too. Their replacements are not, since the controller
// would replace those again without end.
absl::StatusOr<Claim> ClaimFailure(const kube::Client& client, const policy::Pod& pod, const ImageStates& images,
                                   const std::string& cause);

// Posts the cause on the top owner of a pod that has one, as a repeat of the event that is there.
void PostDenial(const kube::Client& client, const policy::Pod& pod, const ImageStates& images,
                const std::string& cause);

// A conflict if the pod has changed.
absl::Status FailPod(const kube::Client& client, const policy::Pod& pod, const std::string& cause);

// A failure is only logged.
void PostOn(const kube::Client& client, const kube::ObjectRef& subject, const char* reason, const std::string& message);

}  // namespace cudagate::cluster

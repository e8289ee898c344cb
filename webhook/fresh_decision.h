// Decides on a pod that is being admitted or bound.
#pragma once

#include "cluster/view.h"

namespace cudagate::webhook {

// The kind of decision that the caller would act on, and for which the registry must confirm the tags.
enum class ActsOn { kSteering, kDenial };

// It returns by `deadline`.
cluster::Decided DecideAfresh(cluster::View& view, const policy::Pod& pod, ActsOn acts_on, absl::Time deadline);

}  // namespace cudagate::webhook

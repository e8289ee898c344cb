// Decides on a pod that is being admitted or bound.
#pragma once

#include "cluster/view.h"

namespace cudagate::webhook {

// Before it denies, it asks whether a tag has just moved. It returns by `deadline`.
cluster::Decided DecideAfresh(cluster::View& view, const policy::Pod& pod, absl::Time deadline);

}  // namespace cudagate::webhook

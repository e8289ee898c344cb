// Findings about an installation, which do not depend on the node.
#pragma once

#include <vector>

#include "compat/analysis/component.h"

namespace cudagate::compat {

// library-mix and missing-library among what `loader` has loaded for `component`.
std::vector<InstallFinding> LoaderFindings(const Start& start, const Loader& loader, const Component& component);

// duplicate-install: the site registers the framework more than once.
std::optional<InstallFinding> DuplicateInstall(const Site& site, const Framework& framework);

struct Companion {
  std::string module;  // "torchvision" or "torchaudio"
  std::string version;
  Version cuda;  // Of one component if only the major is known.
};

// companion-mismatch, by the check that the companion makes when it is imported.
std::optional<InstallFinding> CompanionMismatch(const Companion& companion, const Component& torch);

}  // namespace cudagate::compat

#include "compat/analysis/start.h"

namespace cudagate::compat {

Start::Start(const Image& image, const Container& pod_container, const Launch& launch, Effort& effort)
    : image(image),
      container{.mounts = pod_container.mounts, .run_as_user = pod_container.run_as_user},
      launch(launch),
      environment(launch.environment),
      effort(effort) {
  std::ranges::copy(launch.preparation.written, std::back_inserter(container.mounts));
  if (launch.kind != Launch::Kind::kPython) return;
  entry = EntryOf(image, launch.arguments, environment.working_dir());
  if (!entry.script.empty() && container.HasVolumeOver(entry.script))
    entry.imports_are_known = entry.starts_package = false;
  // It may import a file beside it.
  entry.imports_others |= container.HasVolumeOver(entry.directory) && entry.directory != "/";
}

Doubt Start::LibraryPathDoubt() const {
  Doubt doubt = launch.preparation.library_path;
  if (environment.IsInDoubt("LD_LIBRARY_PATH") || environment.IsInDoubt("LD_PRELOAD"))
    doubt.Add(Likely("unless the library path leads elsewhere"));
  return doubt;
}

}  // namespace cudagate::compat

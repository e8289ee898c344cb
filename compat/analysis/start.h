// One container about to start from one image: what every part of the analysis reads.
#pragma once

#include "compat/analysis/effort.h"
#include "compat/analysis/launch.h"
#include "compat/inputs/container.h"
#include "compat/inputs/image.h"

namespace cudagate::compat {

// It refers to the image and the container, which must outlive it.
struct Start {
  Start(const Image& image, const Container& container)
      : image(image),
        container(container),
        environment(image.profile().process(), container),
        launch(FindLaunch(image, container, environment)) {}

  // Whether the process may get another LD_LIBRARY_PATH or LD_PRELOAD than the one that can be read.
  bool LibraryPathInDoubt() const {
    return launch.changes_library_path || environment.IsInDoubt("LD_LIBRARY_PATH") ||
           environment.IsInDoubt("LD_PRELOAD");
  }

  const Image& image;
  const Container& container;
  Environment environment;
  Launch launch;
  mutable Effort effort;
};

}  // namespace cudagate::compat

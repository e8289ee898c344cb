// What the readers of layers and of `docker save` archives share about libarchive.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <functional>
#include <memory>

#include "base/file.h"

namespace cudagate::image {

using TarReader = std::unique_ptr<archive, int (*)(archive*)>;

// Not opened yet.
TarReader NewTarReader();

absl::Status TarError(archive* reader);

absl::Status ForEachEntry(archive* reader, const std::function<absl::Status(archive_entry*)>& visit);

// Streams the current entry, with the holes of a sparse file as zeros.
absl::Status ReadEntryData(archive* reader, const ByteSink& sink);

// Empty for null.
inline string_view TextOf(const char* text) { return text == nullptr ? "" : text; }

}  // namespace cudagate::image

#include "image/layer/tar.h"

#include "base/status.h"

namespace cudagate::image {

TarReader NewTarReader() {
  TarReader reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  return reader;
}

absl::Status TarError(archive* reader) {
  return absl::DataLossError(
      absl::StrCat("cannot read the tar archive: ", Printable(TextOf(archive_error_string(reader)))));
}

absl::Status ForEachEntry(archive* reader, const std::function<absl::Status(archive_entry*)>& visit) {
  while (true) {
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(reader, &entry);
    if (result == ARCHIVE_EOF) return absl::OkStatus();
    // A warning is about a name that the locale cannot show; its bytes are still right.
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return TarError(reader);
    RETURN_IF_ERROR(visit(entry));
  }
}

absl::Status ReadEntryData(archive* reader, const ByteSink& sink) {
  static const std::string kZeros(size_t{64} << 10, '\0');
  for (la_int64_t position = 0;;) {
    const void* block = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    const int result = archive_read_data_block(reader, &block, &size, &offset);
    if (result == ARCHIVE_EOF) return absl::OkStatus();
    if (result != ARCHIVE_OK) return TarError(reader);
    while (position < offset) {
      const string_view hole = string_view(kZeros).substr(0, offset - position);
      RETURN_IF_ERROR(sink(hole));
      position += static_cast<la_int64_t>(hole.size());
    }
    RETURN_IF_ERROR(sink(string_view(static_cast<const char*>(block), size)));
    position += static_cast<la_int64_t>(size);
  }
}

}  // namespace cudagate::image

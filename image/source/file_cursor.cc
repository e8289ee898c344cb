#include "image/source/file_cursor.h"

#include <unistd.h>

#include "base/status.h"

namespace cudagate::image {

absl::StatusOr<FileCursor> FileCursor::Open(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return absl::ErrnoToStatus(errno, Printable(path));
  FileCursor cursor;
  cursor.file_.reset(file, std::fclose);
  cursor.stored_size_ = lseek(fileno(file), 0, SEEK_END);
  std::string start(2, '\0');
  RETURN_IF_ERROR(Within(Printable(path), cursor.ReadStored(start).status()));
  if (Gzip::Begins(start)) cursor.gzip_.emplace();
  return cursor;
}

absl::StatusOr<size_t> FileCursor::ReadStored(std::span<char> buffer) const {
  const ssize_t size = pread(fileno(file_.get()), buffer.data(), buffer.size(), stored_position_);
  if (size < 0) return absl::ErrnoToStatus(errno, "cannot read it");
  return size;
}

absl::StatusOr<size_t> FileCursor::Read(std::span<char> buffer) {
  if (!gzip_) {
    ASSIGN_OR_RETURN(const size_t size, ReadStored(buffer));
    return Skip(static_cast<int64_t>(size));
  }
  std::string stored(size_t{64} << 10, '\0');
  size_t filled = 0;
  while (filled < buffer.size()) {
    ASSIGN_OR_RETURN(const size_t size, ReadStored(stored));
    string_view input(stored.data(), size);
    // Some tools pad the last frame with zeros.
    if (between_frames_ && !Gzip::Begins(input)) break;
    ASSIGN_OR_RETURN(const size_t written, gzip_->Step(input, buffer.subspan(filled), between_frames_));
    if (size == 0 && written == 0 && !between_frames_) return absl::DataLossError("the gzip stream is cut short");
    stored_position_ += static_cast<int64_t>(size - input.size());
    filled += written;
  }
  position_ += static_cast<int64_t>(filled);
  return filled;
}

int64_t FileCursor::Skip(int64_t bytes) {
  const int64_t skipped = gzip_ ? 0 : std::min(bytes, stored_size_ - stored_position_);
  stored_position_ += skipped;
  position_ += skipped;
  return skipped;
}

}  // namespace cudagate::image

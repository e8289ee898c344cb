#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"

namespace cudagate {

ByteSink AppendUpTo(size_t limit, std::string& text) {
  return [limit, &text](string_view bytes) {
    if (text.size() + bytes.size() > limit) {
      return absl::OutOfRangeError(absl::StrCat("larger than the limit of ", limit >> 20, " MiB"));
    }
    absl::StrAppend(&text, bytes);
    return absl::OkStatus();
  };
}

absl::Status StreamFile(const std::string& path, const ByteSink& sink) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, path);
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  std::string buffer(size_t{128} << 10, '\0');
  while (true) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count == 0) return absl::OkStatus();
    if (count < 0) return absl::ErrnoToStatus(errno, path);
    RETURN_IF_ERROR(sink(string_view(buffer.data(), count)));
  }
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::string text;
  RETURN_IF_ERROR(StreamFile(path, AppendUpTo(size_t{16} << 20, text)));
  return text;
}

}  // namespace cudagate

// Runs a producer on a thread of its own, so that downloading and hashing overlap with inflating.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "base/status.h"
#include "image/source/content.h"

namespace cudagate::image {

// Holds a few chunks at most. One thread reads from it.
class Pipe {
 public:
  explicit Pipe(std::function<absl::Status(const ByteSink&)> produce);
  // Stops the producer at its next write.
  ~Pipe();

  // Valid until the next call. Empty at the end, and only if the producer succeeded. Only the last chunk is short.
  absl::StatusOr<string_view> Next();

 private:
  absl::Status Write(string_view bytes);
  absl::Status Flush();

  std::string filling_;  // The producer's.
  std::string reading_;  // The reader's.
  std::mutex mutex_;     // Guards the next four.
  std::deque<std::string> full_;
  std::vector<std::string> spare_;
  std::optional<absl::Status> result_;
  bool abandoned_ = false;
  std::condition_variable changed_;
  std::jthread producer_;
};

}  // namespace cudagate::image

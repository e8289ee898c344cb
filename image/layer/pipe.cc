#include "image/layer/pipe.h"

namespace cudagate::image {
namespace {

constexpr size_t kChunkSize = size_t{512} << 10;
constexpr size_t kChunksAhead = 6;

}  // namespace

Pipe::Pipe(std::function<absl::Status(const ByteSink&)> produce)
    : producer_([this, produce = std::move(produce)] {
        absl::Status status = produce([this](string_view bytes) { return Write(bytes); });
        if (status.ok() && !filling_.empty()) status = Flush();
        const std::scoped_lock lock(mutex_);
        result_ = status;
        changed_.notify_all();
      }) {}

Pipe::~Pipe() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  changed_.notify_all();
}

absl::Status Pipe::Write(string_view bytes) {
  filling_.append(bytes.data(), bytes.size());
  return filling_.size() < kChunkSize ? absl::OkStatus() : Flush();
}

absl::Status Pipe::Flush() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return abandoned_ || full_.size() < kChunksAhead; });
  if (abandoned_) return absl::CancelledError("the reader has stopped");
  full_.push_back(std::exchange(filling_, {}));
  if (!spare_.empty()) {
    filling_ = std::move(spare_.back());
    spare_.pop_back();
    filling_.clear();
  }
  changed_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<string_view> Pipe::Next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return result_ || !full_.empty(); });
  if (result_ && !result_->ok()) return *result_;
  if (full_.empty()) return string_view();
  spare_.push_back(std::exchange(reading_, std::move(full_.front())));
  full_.pop_front();
  changed_.notify_all();
  return string_view(reading_);
}

}  // namespace cudagate::image

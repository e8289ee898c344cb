// Bounds the reviews that are being answered, by their size. Each takes about ten times that in memory, for as long as
// a registry keeps it waiting. Thread-safe.
#pragma once

#include <atomic>
#include <utility>

namespace cudagate::webhook {

class LoadLimit {
 public:
  // One review's share, until it is destroyed.
  class Share {
   public:
    Share(LoadLimit& limit, size_t bytes) : taken_(limit.taken_), bytes_(bytes) {
      const size_t before = taken_.fetch_add(bytes);
      is_granted_ = before == 0 || before + bytes <= (bytes > kUsualReview ? kRoomForLargeReviews : kRoom);
      if (!is_granted_) taken_ -= std::exchange(bytes_, 0);
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { taken_ -= bytes_; }

    bool is_granted() const { return is_granted_; }

   private:
    std::atomic<size_t>& taken_;
    size_t bytes_;
    bool is_granted_;
  };

 private:
  // Large reviews leave room for the usual ones, of which each connection can then have one.
  static constexpr size_t kUsualReview = size_t{64} << 10;
  static constexpr size_t kRoomForLargeReviews = size_t{6} << 20;
  static constexpr size_t kRoom = size_t{16} << 20;

  std::atomic<size_t> taken_ = 0;
};

}  // namespace cudagate::webhook

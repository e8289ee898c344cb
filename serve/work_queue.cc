#include "serve/work_queue.h"

#include <utility>

namespace cudagate::serve {
namespace {

constexpr size_t kMostWaiting = 10'000;

}  // namespace

bool WorkQueue::Add(Task task, const std::string& lane) {
  const std::scoped_lock lock(mutex_);
  if (stop_.stop_requested() || lanes_.size() >= kMostWaiting || lanes_[lane].waiting.size() >= kMostWaiting)
    return false;
  lanes_[lane].waiting.push_back(std::move(task));
  Promote(lane);
  if (idle_ < ready_.size() && threads_.size() < most_threads_) threads_.emplace_back([this] { Work(); });
  return true;
}

void WorkQueue::Promote(const std::string& name) {
  Lane& lane = lanes_[name];
  if (!lane.waiting.empty() && lane.started < most_per_lane_) {
    ready_.emplace_back(std::move(lane.waiting.front()), name);
    lane.waiting.pop_front();
    ++lane.started;
    arrived_.notify_one();
  }
  if (lane.started == 0) lanes_.erase(name);
}

void WorkQueue::Work() {
  const std::stop_token stop = stop_.get_token();
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    arrived_.wait(lock, stop, [this] { return !ready_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    auto [task, lane] = std::move(ready_.front());
    ready_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)(stop);
    lock.lock();
    --lanes_[lane].started;
    Promote(lane);
  }
}

}  // namespace cudagate::serve

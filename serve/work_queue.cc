#include "serve/work_queue.h"

namespace cudagate::serve {

bool WorkQueue::Add(Task task) {
  const std::scoped_lock lock(mutex_);
  if (tasks_.size() >= 10'000 || stop_.stop_requested()) return false;
  tasks_.push_back(std::move(task));
  if (idle_ < tasks_.size() && threads_.size() < most_threads_) threads_.emplace_back([this] { Work(); });
  arrived_.notify_one();
  return true;
}

void WorkQueue::Work() {
  const std::stop_token stop = stop_.get_token();
  while (true) {
    std::unique_lock lock(mutex_);
    ++idle_;
    arrived_.wait(lock, stop, [this] { return !tasks_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task(stop);
  }
}

}  // namespace cudagate::serve

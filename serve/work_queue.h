// Runs tasks in order of arrival on threads that are started as needed. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cudagate::serve {

// Destruction drops the tasks that have not started, asks the others to stop, and waits for them.
class WorkQueue {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  explicit WorkQueue(size_t most_threads) : most_threads_(most_threads) {}
  ~WorkQueue() { stop_.request_stop(); }

  // False if so many tasks are waiting that this one was dropped.
  bool Add(Task task);

 private:
  void Work();

  const size_t most_threads_;
  std::stop_source stop_;
  std::condition_variable_any arrived_;
  std::mutex mutex_;  // Guards the rest.
  std::deque<Task> tasks_;
  size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace cudagate::serve

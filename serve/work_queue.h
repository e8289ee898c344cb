// Runs tasks in order of arrival on threads that are started as needed. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace cudagate::serve {

// Destruction drops the tasks that have not started, asks the others to stop, and waits for them.
class WorkQueue {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  explicit WorkQueue(size_t most_threads) : WorkQueue(most_threads, most_threads) {}
  // The tasks of one lane, such as one tenant's, take only so many of the threads, and of the places in the queue.
  WorkQueue(size_t most_threads, size_t most_per_lane) : most_threads_(most_threads), most_per_lane_(most_per_lane) {}
  ~WorkQueue() { stop_.request_stop(); }

  // False if so many tasks are waiting that this one was dropped.
  bool Add(Task task, const std::string& lane = "");

 private:
  struct Lane {
    std::deque<Task> waiting;
    size_t started = 0;  // Running, or in `ready_`.
  };

  void Promote(const std::string& name);
  void Work();

  const size_t most_threads_;
  const size_t most_per_lane_;
  std::stop_source stop_;
  std::condition_variable_any arrived_;
  std::mutex mutex_;  // Guards the rest.
  std::map<std::string, Lane> lanes_;
  std::deque<std::pair<Task, std::string>> ready_;
  size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace cudagate::serve

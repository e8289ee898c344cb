// Retries what a registry may answer better in a moment. Thread-safe.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace cudagate::image {

class Backoff {
 public:
  // Backoffs with one `account` share what Retry-After has asked for, throughout the process.
  Backoff(std::string account, absl::Duration first_pause, std::stop_token stop)
      : account_(std::move(account)), first_pause_(first_pause), stop_(std::move(stop)) {}

  // Up to four times, while it returns Unavailable. It fails at once rather than keep quiet for over half a minute.
  absl::Status Retry(const std::function<absl::Status()>& attempt) const;

  void KeepQuietFor(absl::Duration duration) const;

 private:
  const std::string account_;
  const absl::Duration first_pause_;
  const std::stop_token stop_;
};

}  // namespace cudagate::image

#include "image/source/backoff.h"

#include <random>

#include "base/cache.h"
#include "base/sleep.h"
#include "base/text.h"

namespace cudagate::image {
namespace {

constexpr int kMostAttempts = 4;
constexpr absl::Duration kLongestWait = absl::Seconds(30);
constexpr absl::Duration kLongestQuiet = absl::Hours(1);

Cache<absl::Time>& QuietUntil() {
  static Cache<absl::Time>& times = *new Cache<absl::Time>(1000, kLongestQuiet);  // Outlives every thread.
  return times;
}

absl::Duration QuietLeft(const std::string& key) {
  return QuietUntil().Find(key).value_or(absl::InfinitePast()) - absl::Now();
}

// So that the scans that one outage broke do not all come back together.
absl::Duration Jittered(absl::Duration pause) {
  std::random_device random;
  return pause * std::uniform_real_distribution(0.75, 1.25)(random);
}

}  // namespace

absl::Status Backoff::Retry(const std::function<absl::Status()>& attempt) const {
  absl::Duration pause;
  for (int attempts = 1;; ++attempts) {
    const absl::Duration rate_limit = QuietLeft(account_);
    const absl::Duration quiet = std::max(rate_limit, QuietLeft(repository_));
    if (quiet > kLongestWait) {
      return absl::ResourceExhaustedError(absl::StrCat(rate_limit > kLongestWait ? "rate limited" : "unavailable",
                                                       ": it asks us to wait ",
                                                       absl::FormatDuration(absl::Ceil(quiet, absl::Seconds(1)))));
    }
    if (!SleepFor(std::max(quiet, Jittered(pause)), stop_)) return absl::CancelledError("stopped");
    absl::Status status = attempt();
    if (!absl::IsUnavailable(status) || attempts == kMostAttempts) return status;
    pause = std::max(first_pause_, 2 * pause);
  }
}

void Backoff::KeepQuietFor(absl::Duration duration, Scope scope) const {
  if (duration <= absl::ZeroDuration()) return;
  QuietUntil().Put(scope == Scope::kAccount ? account_ : repository_, absl::Now() + std::min(duration, kLongestQuiet));
}

}  // namespace cudagate::image

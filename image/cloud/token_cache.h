// Tokens that expire, each fetched by one thread at a time and renewed halfway through its life. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "base/cache.h"

namespace cudagate::image {

template <typename Token>
struct Expiring {
  Token token;
  absl::Time expires;
};

template <typename Token>
class TokenCache {
 public:
  using Result = absl::StatusOr<Expiring<Token>>;

  // `clock` must outlive it.
  explicit TokenCache(const Clock& clock) : clock_(clock), slots_(200, absl::InfiniteDuration(), clock) {}

  // A token that has not expired goes on serving while its renewal is slow or fails.
  Result Get(const std::string& key, const std::function<Result()>& fetch) {
    const std::shared_ptr<Slot> slot = slots_.FindOrAdd(key, [] { return std::make_shared<Slot>(); });
    std::unique_lock fetching(slot->fetching, std::try_to_lock);
    if (!fetching) {
      if (const Result last = Last(*slot); IsValid(last)) return last;
      fetching.lock();
    }
    if (clock_.Now() >= slot->due) Renew(*slot, fetch());
    return Last(*slot);
  }

 private:
  // So that a stream of pods does not become a stream of logins.
  static constexpr absl::Duration kRetryAfter = absl::Seconds(10);

  struct Slot {
    std::mutex fetching;  // Guards `due`.
    absl::Time due = absl::InfinitePast();
    Result last;
  };

  bool IsValid(const Result& result) const { return result.ok() && clock_.Now() < result->expires; }

  Result Last(const Slot& slot) {
    const std::scoped_lock lock(mutex_);
    return slot.last;
  }

  void Renew(Slot& slot, const Result& fetched) {
    const absl::Time now = clock_.Now();
    const std::scoped_lock lock(mutex_);
    if (fetched.ok() || !IsValid(slot.last)) slot.last = fetched;
    slot.due = now + kRetryAfter;
    if (IsValid(slot.last))
      slot.due = fetched.ok() ? now + ((fetched->expires - now) / 2) : std::min(slot.due, slot.last->expires);
  }

  const Clock& clock_;
  std::mutex mutex_;  // Guards each slot's `last`.
  Cache<std::shared_ptr<Slot>> slots_;
};

}  // namespace cudagate::image

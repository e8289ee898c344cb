// Values that are costly to make. One thread makes each, and any other that wants it waits for that. Thread-safe.
#pragma once

#include <memory>

#include "base/cache.h"

namespace cudagate {

template <typename Value>
class Lazy {
 public:
  template <typename Make>
  const Value& Get(const Make& make) {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::optional<Value> value_;
};

// It forgets as a Cache does, and what it has given out lives on.
template <typename Value>
class Memo {
 public:
  // `clock` must outlive it.
  explicit Memo(size_t capacity, absl::Duration lifetime = absl::InfiniteDuration(), const Clock& clock = Clock::Real())
      : slots_(capacity, lifetime, clock) {}

  template <typename Make>
  std::shared_ptr<const Value> Get(const std::string& key, const Make& make) {
    const std::shared_ptr<Lazy<Value>> slot = slots_.FindOrAdd(key, [] { return std::make_shared<Lazy<Value>>(); });
    return {slot, &slot->Get(make)};
  }

 private:
  Cache<std::shared_ptr<Lazy<Value>>> slots_;
};

}  // namespace cudagate

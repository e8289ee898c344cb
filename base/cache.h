// A map that drops expired entries, and the least recently used when it is full. Thread-safe.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/clock.h"

namespace cudagate {

template <typename Value>
class Cache {
 public:
  // `clock` must outlive it.
  Cache(size_t capacity, absl::Duration lifetime, const Clock& clock = Clock::Real())
      : capacity_(capacity), lifetime_(lifetime), clock_(clock) {}

  std::optional<Value> Find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const Value* value = Use(key);
    return value == nullptr ? std::nullopt : std::make_optional(*value);
  }

  // `make` runs under the cache's lock, and so must be quick. See memo.h for what is not.
  template <typename Make>
  Value FindOrAdd(const std::string& key, const Make& make) {
    const std::scoped_lock lock(mutex_);
    const Value* value = Use(key);
    return value == nullptr ? Add(key, make(), lifetime_) : *value;
  }

  void Put(const std::string& key, Value value) { Put(key, std::move(value), lifetime_); }

  void Put(const std::string& key, Value value, absl::Duration lifetime) {
    const std::scoped_lock lock(mutex_);
    Add(key, std::move(value), lifetime);
  }

 private:
  struct Entry {
    std::string key;
    Value value;
    absl::Time expires;
  };
  using Position = typename std::list<Entry>::iterator;

  // These need the mutex.
  const Value* Use(const std::string& key) {
    const auto found = by_key_.find(key);
    if (found == by_key_.end() || found->second->expires < clock_.Now()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return &found->second->value;
  }

  const Value& Add(const std::string& key, Value value, absl::Duration lifetime) {
    const absl::Time now = clock_.Now();
    if (const auto old = by_key_.find(key); old != by_key_.end()) Drop(old->second);
    while (!entries_.empty() && (entries_.size() >= capacity_ || entries_.front().expires < now))
      Drop(entries_.begin());
    entries_.push_back({key, std::move(value), now + lifetime});
    by_key_.emplace(entries_.back().key, std::prev(entries_.end()));
    return entries_.back().value;
  }

  void Drop(Position entry) {
    by_key_.erase(entry->key);
    entries_.erase(entry);
  }

  const size_t capacity_;
  const absl::Duration lifetime_;
  const Clock& clock_;
  std::mutex mutex_;          // Guards the rest.
  std::list<Entry> entries_;  // The least recently used first.
  std::unordered_map<std::string_view, Position> by_key_;
};

}  // namespace cudagate

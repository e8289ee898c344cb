// A bounded map whose entries expire. Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "absl/time/clock.h"

namespace cudagate::webhook {

template <typename Value>
class Cache {
 public:
  Cache(size_t capacity, absl::Duration lifetime) : capacity_(capacity), lifetime_(lifetime) {}

  std::optional<Value> Find(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(key);
    if (entry == entries_.end() || entry->second.expires < absl::Now()) return std::nullopt;
    return entry->second.value;
  }

  void Put(const std::string& key, Value value) {
    const absl::Time now = absl::Now();
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const auto& entry) { return entry.second.expires < now; });
    entries_.insert_or_assign(key, Entry{std::move(value), now + lifetime_});
    if (entries_.size() > capacity_) {
      entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.expires; }));
    }
  }

 private:
  struct Entry {
    Value value;
    absl::Time expires;
  };

  const size_t capacity_;
  const absl::Duration lifetime_;
  mutable std::mutex mutex_;  // Guards entries_.
  std::map<std::string, Entry> entries_;
};

}  // namespace cudagate::webhook

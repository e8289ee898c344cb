// Tells ThreadSanitizer of Abseil's locks, which it cannot see in Debian's uninstrumented build. The linker's --wrap
// sends our calls of each symbol below here. A call that is not listed shows up as a race on what it guards.
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <google/protobuf/empty.pb.h>
#include <sanitizer/tsan_interface.h>

// Declares Abseil's function as Real<name>, and begins the one that stands in for it.
#define WRAP(result, name, symbol, ...)                 \
  result Real##name(__VA_ARGS__) asm("__real_" symbol); \
  result name(__VA_ARGS__) asm("__wrap_" symbol);       \
  result name(__VA_ARGS__)

namespace cudagate::visible_locks {
namespace {

using absl::Condition;
using absl::Mutex;
using absl::Notification;

constexpr unsigned kExclusive = 0;

// The sanitizer checks the order of locks itself, and would report the unseen locking in Abseil's own check.
[[gnu::constructor]] void LeaveDeadlocksToTheSanitizer() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

// Nor can it see the guards of Protobuf's statics, so they are made before there is a second thread.
[[gnu::constructor]] void MakeProtobufsStatics() { google::protobuf::Empty::descriptor(); }

// The sanitizer overlooks all that happens within each pair, such as a Condition that runs on another's thread.
template <typename Call>
void Locking(Mutex* mutex, unsigned mode, const Call& call) {
  __tsan_mutex_pre_lock(mutex, mode);
  call();
  __tsan_mutex_post_lock(mutex, mode, 0);
}

template <typename Call>
void Unlocking(Mutex* mutex, unsigned mode, const Call& call) {
  __tsan_mutex_pre_unlock(mutex, mode);
  call();
  __tsan_mutex_post_unlock(mutex, mode);
}

// A wait gives up the lock and takes it again.
template <typename Call>
bool Waiting(Mutex* mutex, const Call& call) {
  bool result = false;
  Unlocking(mutex, kExclusive, [] {});
  Locking(mutex, kExclusive, [&] { result = call(); });
  return result;
}

bool AcquireIf(bool is_notified, Notification* notification) {
  if (is_notified) __tsan_acquire(notification);
  return is_notified;
}

}  // namespace

WRAP(void, Lock, "_ZN4absl7debian35Mutex4LockEv", Mutex* mutex) {
  Locking(mutex, kExclusive, [&] { RealLock(mutex); });
}

WRAP(void, LockWhen, "_ZN4absl7debian35Mutex8LockWhenERKNS0_9ConditionE", Mutex* mutex, const Condition& condition) {
  Locking(mutex, kExclusive, [&] { RealLockWhen(mutex, condition); });
}

WRAP(void, Unlock, "_ZN4absl7debian35Mutex6UnlockEv", Mutex* mutex) {
  Unlocking(mutex, kExclusive, [&] { RealUnlock(mutex); });
}

// A pointer to the mutex is the lock's only member.
WRAP(void, Release, "_ZN4absl7debian319ReleasableMutexLock7ReleaseEv", Mutex** lock) {
  Unlocking(*lock, kExclusive, [&] { RealRelease(lock); });
}

WRAP(void, ReaderLock, "_ZN4absl7debian35Mutex10ReaderLockEv", Mutex* mutex) {
  Locking(mutex, __tsan_mutex_read_lock, [&] { RealReaderLock(mutex); });
}

WRAP(void, ReaderUnlock, "_ZN4absl7debian35Mutex12ReaderUnlockEv", Mutex* mutex) {
  Unlocking(mutex, __tsan_mutex_read_lock, [&] { RealReaderUnlock(mutex); });
}

WRAP(void, Destroy, "_ZN4absl7debian35MutexD1Ev", Mutex* mutex) {
  RealDestroy(mutex);
  __tsan_mutex_destroy(mutex, 0);
}

WRAP(bool, AwaitFor, "_ZN4absl7debian35Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE", Mutex* mutex,
     const Condition& condition, absl::Duration timeout) {
  return Waiting(mutex, [&] { return RealAwaitFor(mutex, condition, timeout); });
}

WRAP(bool, AwaitUntil, "_ZN4absl7debian35Mutex17AwaitWithDeadlineERKNS0_9ConditionENS0_4TimeE", Mutex* mutex,
     const Condition& condition, absl::Time deadline) {
  return Waiting(mutex, [&] { return RealAwaitUntil(mutex, condition, deadline); });
}

WRAP(bool, WaitForSignal, "_ZN4absl7debian37CondVar15WaitWithTimeoutEPNS0_5MutexENS0_8DurationE", absl::CondVar* signal,
     Mutex* mutex, absl::Duration timeout) {
  return Waiting(mutex, [&] { return RealWaitForSignal(signal, mutex, timeout); });
}

WRAP(void, Notify, "_ZN4absl7debian312Notification6NotifyEv", Notification* notification) {
  __tsan_release(notification);
  RealNotify(notification);
}

WRAP(bool, IsNotifiedWithin, "_ZNK4absl7debian312Notification30WaitForNotificationWithTimeoutENS0_8DurationE",
     Notification* notification, absl::Duration timeout) {
  return AcquireIf(RealIsNotifiedWithin(notification, timeout), notification);
}

WRAP(bool, IsNotifiedBy, "_ZNK4absl7debian312Notification31WaitForNotificationWithDeadlineENS0_4TimeE",
     Notification* notification, absl::Time deadline) {
  return AcquireIf(RealIsNotifiedBy(notification, deadline), notification);
}

}  // namespace cudagate::visible_locks

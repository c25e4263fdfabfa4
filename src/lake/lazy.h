#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace sheaf::lake {

/// A value that the first thread to need it makes. If that fails, the next one tries again.
template <class T>
class Lazy {
 public:
  template <class Make>
  T& get(const Make& make) const {
    if (T* value = peek()) return *value;
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(make());
    ready_.store(true, std::memory_order_release);
    return *value_;
  }
  /// Null until it is made.
  [[nodiscard]] T* peek() const { return ready_.load(std::memory_order_acquire) ? &*value_ : nullptr; }

 private:
  mutable std::atomic<bool> ready_{false};
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace sheaf::lake

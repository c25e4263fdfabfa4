#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace sheaf {

/// Counts the bytes that a database holds, and refuses allocations past its limit.
/// It lives until its owner and its last allocation are both gone, so results may outlive their database.
class MemoryBudget {
 public:
  static std::shared_ptr<MemoryBudget> create(std::size_t limit);
  /// The budget that this thread's allocations are charged to, or null.
  static MemoryBudget* current();

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t used() const { return held_.load(std::memory_order_relaxed) - 1; }
  [[nodiscard]] std::size_t available() const { return limit_ - std::min(limit_, used()); }

  /// Throws `status::out_of_memory` and charges nothing if the limit would be passed.
  void charge(std::size_t bytes);
  void refund(std::size_t bytes) noexcept;

 private:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}
  std::size_t limit_;
  std::atomic<std::size_t> held_{1};  // The owner holds one byte.
};

/// Charges this thread's allocations to `budget` for a scope. The scheduler carries it over to its workers.
class BudgetScope {
 public:
  explicit BudgetScope(MemoryBudget* budget);
  ~BudgetScope();
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;

 private:
  MemoryBudget* previous_;
};

/// Uninitialized memory, charged to the current budget. `alignment` is a power of two. Any thread may free it.
[[nodiscard]] void* allocate(std::size_t bytes, std::size_t alignment = 16);
void deallocate(void* memory) noexcept;

/// Charges the current budget, and leaves trivial elements uninitialized unless they are given a value.
template <class T>
struct BudgetAllocator {
  using value_type = T;
  BudgetAllocator() = default;
  template <class U>
  BudgetAllocator(const BudgetAllocator<U>& /*other*/) {}  // NOLINT(google-explicit-constructor)

  T* allocate(std::size_t count) { return static_cast<T*>(sheaf::allocate(count * sizeof(T), alignof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { sheaf::deallocate(memory); }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  template <class U>
  bool operator==(const BudgetAllocator<U>& /*other*/) const {
    return true;
  }
};

/// A growable array within the budget. `resize(n)` does not zero numbers; `resize(n, 0)` does.
template <class T>
using Array = std::vector<T, BudgetAllocator<T>>;

/// Shared bytes: owned, or borrowed from something that the buffer keeps alive. Written only before it is shared.
class Buffer {
 public:
  /// Owned buffers may be read and written this far past their end, so that kernels can work in whole registers.
  static constexpr std::size_t padding = 64;

  Buffer() = default;
  static Buffer of_bytes(std::size_t bytes);
  static Buffer of_zero_bytes(std::size_t bytes);
  template <class T>
  static Buffer of(std::size_t count) {
    return of_bytes(count * sizeof(T));
  }
  template <class T>
  static Buffer of_zeros(std::size_t count) {
    return of_zero_bytes(count * sizeof(T));
  }
  /// Borrowed bytes have no padding.
  static Buffer borrow(const void* data, const std::shared_ptr<const void>& owner) {
    return Buffer(std::shared_ptr<const void>(owner, data));
  }
  template <class T>
  static Buffer adopt(Array<T> array) {
    auto owner = std::make_shared<Array<T>>(std::move(array));
    return borrow(owner->data(), owner);
  }

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(const_cast<void*>(data_.get()));
  }
  [[nodiscard]] Buffer from_byte(std::size_t offset) const { return borrow(as<char>() + offset, data_); }
  [[nodiscard]] const std::shared_ptr<const void>& owner() const { return data_; }
  explicit operator bool() const { return data_ != nullptr; }

 private:
  explicit Buffer(std::shared_ptr<const void> data) : data_(std::move(data)) {}
  std::shared_ptr<const void> data_;
};

}  // namespace sheaf

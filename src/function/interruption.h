#pragma once

#include <utility>

#include "base/cancellation.h"

namespace sheaf {

/// Lets the kernels that this thread runs be cancelled within a batch. Lists and long strings make the work for one
/// batch unbounded.
class Interruption {
 public:
  explicit Interruption(Cancellation& cancellation) : previous_(std::exchange(current, &cancellation)) {}
  ~Interruption() { current = previous_; }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  /// Throws `status::cancelled` if that has been asked for.
  static void check() {
    if (current != nullptr) current->check();
  }

 private:
  static inline thread_local Cancellation* current = nullptr;
  Cancellation* previous_;
};

}  // namespace sheaf

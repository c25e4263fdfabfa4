#pragma once

#include <functional>

namespace sheaf {

/// Thrown by a data provider that cannot answer yet. The pipeline parks, frees its thread, and repeats the same
/// operator call once woken. So an operator makes its provider calls, which include evaluating expressions, before it
/// changes its own state.
struct NotReady {
  /// Arranges for `wake` to be called once, from any thread, when asking again is worthwhile.
  std::function<void(std::function<void()> wake)> when_ready;
};

}  // namespace sheaf

#pragma once

#include <cstdint>
#include <optional>

#include "exec/operator.h"

namespace sheaf {

/// An operator's way through the morsels of its inputs.
///
/// Every lane runs the operators before a pipeline's parallel one on the same data, so all lanes cut the same inputs
/// into the same numbered morsels, and each takes only those that it claims. That is how the neighbours of a single
/// node can be shared among threads.
class MorselCursor {
 public:
  MorselCursor(Lane& lane, bool shared) : lane_(lane), shared_(shared) {}

  /// The next input has `count` morsels.
  void offer(std::uint64_t count) {
    begin_ = end_;
    end_ += count;
  }

  /// The index, within the current input, of the next morsel that is this lane's.
  std::optional<std::uint64_t> next() {
    if (!claimed_) claimed_ = shared_ ? lane_.morsels.claim() : own_count_++;
    if (*claimed_ >= end_) return std::nullopt;  // It is in a later input, if there is one.
    const std::uint64_t morsel = *claimed_;
    claimed_.reset();
    if (shared_) {
      lane_.morsel = morsel;
      lane_.execution.work.cancellation.report_progress(morsel - begin_, end_ - begin_);
    }
    return morsel - begin_;
  }

 private:
  Lane& lane_;
  bool shared_;
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t own_count_ = 0;
  std::optional<std::uint64_t> claimed_;
};

}  // namespace sheaf

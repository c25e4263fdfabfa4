#pragma once

#include <span>

#include "exec/operator.h"
#include "graph/retries.h"

namespace sheaf {

/// One lane's instances of a sequence of operators, and which of them still have input.
///
/// The last operator that has input always runs next, so an operator gets a batch only when all after it are drained.
/// That is the backpressure: at most one batch waits in each.
class Chain {
 public:
  Chain(std::span<const OperatorPlanPtr> plans, Lane& lane);

  /// Only when drained.
  void feed(Batch&& input);
  [[nodiscard]] bool drained() const { return busy_.empty() && !ready_ && ended_ == deferring_.size(); }
  /// Makes one operator call. Returns whether it left a batch of the last operator in `output`. May throw NotReady.
  bool advance(Batch& output);

 private:
  void pass_to(std::size_t index, Batch&& batch);

  boost::container::small_vector<std::unique_ptr<Operator>, 12> operators_;
  boost::container::small_vector<std::size_t, 12> busy_;
  std::vector<std::size_t> deferring_;
  std::size_t ended_ = 0;       // How many of those know that the input has ended.
  std::optional<Batch> ready_;  // The input of a chain without operators.
  bool finished_ = false;       // Operators may have been left in the middle of an input.
  Retries retries_;
};

}  // namespace sheaf

#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "sheaf/error.h"
#include "vector/vector.h"

namespace sheaf {

class GraphSnapshot;

/// The rows on which a kernel failed. The language decides whether a row's failure is ever raised.
class RowErrors {
 public:
  void add(std::size_t row, Error error) {
    rows_.push_back(static_cast<Row>(row));
    errors_.push_back(std::move(error));
  }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] std::span<const Row> rows() const { return rows_; }
  /// Parallel to `rows`.
  [[nodiscard]] std::span<const Error> errors() const { return errors_; }

 private:
  std::vector<Row> rows_;
  std::vector<Error> errors_;
};

struct KernelCall {
  std::span<const VectorPtr> arguments;  ///< Any encoding; each has meaning at `rows`.
  const Selection& rows;                 ///< Never empty.
  Row size;                              ///< Of the result; at least `rows.end_row()`.
  RowErrors& errors;
  const GraphSnapshot* graph;  ///< For kernels that read labels and properties.
};

/// What the planner and the evaluator may assume about a kernel.
struct KernelTraits {
  /// The same arguments give the same result, with no side effect. Otherwise the call is never folded, moved or
  /// evaluated on a dictionary.
  bool deterministic = true;
  /// Some argument makes it record an error, so it must not run on rows that would not reach it as written.
  bool fallible = false;
  /// A null argument gives a null result.
  bool propagates_null = true;
  /// It reads `KernelCall::graph`, and may throw NotReady.
  bool reads_graph = false;
};

/// A scalar function bound to its argument types. Immutable, and shared between threads and executions.
class Kernel {
 public:
  virtual ~Kernel() = default;
  [[nodiscard]] virtual KernelTraits traits() const = 0;
  /// The result has meaning at `call.rows`, in any encoding. A row that fails is recorded and comes out null.
  [[nodiscard]] virtual VectorPtr apply(const KernelCall& call) const = 0;
};
using KernelPtr = std::shared_ptr<const Kernel>;

}  // namespace sheaf

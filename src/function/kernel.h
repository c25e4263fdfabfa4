#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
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
  RowErrors() = default;
  /// Keeps only the first `most` errors.
  explicit RowErrors(std::size_t most) : most_(most) {}

  void add(std::size_t row, Error error) {
    if (rows_.size() == most_) return;
    rows_.push_back(static_cast<Row>(row));
    errors_.push_back(std::move(error));
  }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] std::span<const Row> rows() const { return rows_; }
  /// Parallel to `rows`.
  [[nodiscard]] std::span<const Error> errors() const { return errors_; }

 private:
  std::size_t most_ = std::numeric_limits<std::size_t>::max();
  std::vector<Row> rows_;
  std::vector<Error> errors_;
};

struct KernelCall {
  std::span<const VectorPtr> arguments;  ///< Any encoding; each has meaning at `rows`.
  const Selection& rows;                 ///< Never empty.
  Row size;                              ///< Of the result; at least `rows.end_row()`.
  RowErrors& errors;
  const GraphSnapshot* graph;        ///< For kernels that read labels and properties.
  std::optional<ZonedDateTime> now;  ///< When the statement began, if the call is part of one.

  /// The same call on other arguments.
  [[nodiscard]] KernelCall with(std::span<const VectorPtr> others, const Selection& at) const {
    return {others, at, size, errors, graph, now};
  }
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

class Kernel;
using KernelPtr = std::shared_ptr<const Kernel>;

/// A scalar function bound to its argument types. Immutable, and shared between threads and executions.
class Kernel {
 public:
  virtual ~Kernel() = default;
  [[nodiscard]] virtual KernelTraits traits() const = 0;
  /// The result has meaning at `call.rows`, in any encoding. A row that fails is recorded and comes out null.
  [[nodiscard]] virtual VectorPtr apply(const KernelCall& call) const = 0;
  /// The rows at which the result, a BOOL, is `wanted` and not null.
  [[nodiscard]] virtual Selection select(const KernelCall& call, bool wanted) const;
  /// A faster kernel for calls in which some arguments are always the same, or null. `constants` has a constant vector
  /// for each of those, and null for the others.
  [[nodiscard]] virtual KernelPtr specialize(std::span<const VectorPtr> /*constants*/) const { return nullptr; }
};

/// A kernel whose `apply` is a function.
template <class Apply>
KernelPtr make_kernel(KernelTraits traits, Apply apply) {
  struct Applying final : Kernel {
    Applying(KernelTraits given, Apply function) : stated(given), body(std::move(function)) {}
    [[nodiscard]] KernelTraits traits() const override { return stated; }
    [[nodiscard]] VectorPtr apply(const KernelCall& call) const override { return body(call); }
    KernelTraits stated;
    Apply body;
  };
  return std::make_shared<Applying>(traits, std::move(apply));
}

/// A kernel that works on one row's arguments at a time, the slow way. An Error that `body` throws fails that row. Null
/// arguments do not reach it if `traits.propagates_null`. Its results must fit `type`.
KernelPtr make_value_kernel(Type type, KernelTraits traits, std::function<Value(std::span<const Value>)> body);

/// Gives `value` for every row.
KernelPtr make_constant_kernel(Type type, Value value);

/// The rows at which a BOOL vector is `wanted` and not null.
Selection select_rows(const VectorPtr& truth, const Selection& rows, bool wanted);
/// The rows whose bit in `validity` is set; all of them if `validity` is null.
Selection valid_rows(const std::uint64_t* validity, const Selection& rows);

}  // namespace sheaf

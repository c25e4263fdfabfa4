#pragma once

#include <functional>

#include "exec/path/search.h"

namespace sheaf::paths {

/// Repeats `call` until it does not throw NotReady. A search holds its thread meanwhile, as its state is deep in loops.
void await(const Execution& execution, const std::function<void()>& call);

/// One lane's evaluators of a search's formulas.
class Formulas {
 public:
  Formulas(const SearchSpec& spec, Lane& lane);

  /// Takes the imports from one row of the input.
  void import(const Batch& input, Row row);
  /// One level with the imports as constants.
  [[nodiscard]] Batch make_batch(Row size) const;

  /// These work on the active rows.
  VectorPtr evaluate(std::size_t formula, const Batch& batch);
  Selection select(std::size_t formula, const Batch& batch);

 private:
  VectorPtr run(const FormulaPlan& plan, const Type& type, Batch batch);

  const SearchSpec& spec_;
  Lane& lane_;
  std::vector<std::optional<Evaluator>> evaluators_;
  std::vector<VectorPtr> imported_;
};

}  // namespace sheaf::paths

#include "exec/path/formulas.h"

#include <numeric>
#include <semaphore>

#include "exec/chain.h"
#include "vector/builder.h"

namespace sheaf::paths {

void await(const Execution& execution, const std::function<void()>& call) {
  while (true) {
    try {
      return call();
    } catch (const NotReady& suspension) {
      const auto woken = std::make_shared<std::binary_semaphore>(0);
      suspension.when_ready([woken] { woken->release(); });
      while (!woken->try_acquire_for(Cancellation::monitor_period)) execution.work.cancellation.check();
    }
  }
}

Formulas::Formulas(const SearchSpec& spec, Lane& lane) : spec_(spec), lane_(lane), evaluators_(spec.formulas.size()) {
  for (std::size_t i = 0; i < evaluators_.size(); ++i) {
    if (!spec.formula_plans[i]) evaluators_[i].emplace(*spec.formulas[i]);
  }
}

void Formulas::import(const Batch& input, Row row) {
  imported_.clear();
  for (const Slot slot : spec_.imports) {
    imported_.push_back(gather(input.column_at(slot, spec_.level, Selection::range(row, row + 1)), {&row, 1}));
  }
}

Batch Formulas::make_batch(Row size) const {
  Batch batch = Batch::of_rows(size, lane_.execution.slot_count);
  for (std::size_t i = 0; i < imported_.size(); ++i) {
    batch.columns[spec_.imports[i]].vector = make_constant(imported_[i], size);
  }
  return batch;
}

VectorPtr Formulas::evaluate(std::size_t formula, const Batch& batch) {
  if (const auto& plan = spec_.formula_plans[formula]) return run(*plan, spec_.formulas[formula]->type, batch);
  VectorPtr values;
  await(lane_.execution, [&] {
    values = evaluators_[formula]->evaluate(LevelInputs(lane_.execution, batch, root_level), batch.levels[0].active);
  });
  return values;
}

Selection Formulas::select(std::size_t formula, const Batch& batch) {
  Selection rows = batch.levels[0].active;
  if (spec_.formula_plans[formula]) return select_rows(evaluate(formula, batch), rows, true);
  await(lane_.execution,
        [&] { rows = evaluators_[formula]->select(LevelInputs(lane_.execution, batch, root_level), rows); });
  return rows;
}

VectorPtr Formulas::run(const FormulaPlan& plan, const Type& type, Batch batch) {
  const Row size = batch.levels[0].size;
  auto numbers = make_flat(TypeId::Int64, size);
  std::iota(numbers->data<std::int64_t>(), numbers->data<std::int64_t>() + size, 0);
  batch.columns[plan.row_number].vector = std::move(numbers);

  VectorBuilder values(type);
  const Buffer places = Buffer::of<Row>(size);
  Chain chain(plan.operators, lane_);
  chain.feed(std::move(batch));
  while (!chain.drained()) {
    lane_.execution.work.cancellation.check();
    Batch output;
    bool produced = false;
    await(lane_.execution, [&] { produced = chain.advance(output); });
    if (!produced) continue;
    const Selection& rows = output.levels[0].active;
    const Decoded origins = decode(output.columns[plan.row_number].vector, rows);
    rows.for_each([&, next = values.size()](std::size_t row) mutable {
      places.as<Row>()[origins.at<std::int64_t>(row)] = next++;
    });
    values.append(output.columns[plan.value].vector, rows);
  }
  return make_dictionary(values.finish(), places, size);
}

}  // namespace sheaf::paths

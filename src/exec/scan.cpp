#include "exec/scan.h"

#include <algorithm>

#include "exec/graph_operators.h"
#include "exec/morsel_cursor.h"

namespace sheaf {
namespace {

SHEAF_VECTORIZED void write_run(ElementId* __restrict ids, ElementId first, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) ids[i] = first + i;
}

class Scan final : public Operator {
 public:
  Scan(const ScanSpec& spec, Lane& lane)
      : spec_(spec),
        execution_(lane.execution),
        morsels_(lane, spec.morsel_rows != 0),
        step_(spec.morsel_rows != 0 ? std::min(spec.morsel_rows, execution_.batch_size) : execution_.batch_size) {
    for (const TableId table : spec.tables) morsels_per_row_ += morsels_in(table);
  }

  void consume(Batch&& input) override {
    input_ = std::move(input);
    morsels_.offer(morsels_per_row_ * input_.levels[0].active.size());
  }

  Step produce(Batch& output) override {
    if (!morsel_) morsel_ = morsels_.next();
    if (!morsel_) return Step::NeedsInput;
    const Row input_row = input_.levels[0].active[static_cast<Row>(*morsel_ / morsels_per_row_)];
    std::uint64_t index = *morsel_ % morsels_per_row_;
    auto table = spec_.tables.begin();
    for (; index >= morsels_in(*table); ++table) index -= morsels_in(*table);

    const auto first = static_cast<Row>(index * step_);
    const Row size = std::min(step_, execution_.graph.row_limit(TypeId::Node, *table) - first);
    auto nodes = make_flat(TypeId::Node, size);
    count_up(nodes->data<ElementId>(), element_id(*table, first), size);
    output = repeat_row(input_, input_row, size, execution_.slot_count);
    Selection& rows = output.levels[root_level].active;
    rows = execution_.graph.without_holes(
        TypeId::Node, *table, {.ids = nodes->data<ElementId>(), .selected = rows, .size = size, .consecutive = true});
    output.columns[spec_.node].vector = std::move(nodes);
    morsel_.reset();
    return Step::Output;
  }

 private:
  [[nodiscard]] std::uint64_t morsels_in(TableId table) const {
    return (std::uint64_t{execution_.graph.row_limit(TypeId::Node, table)} + step_ - 1) / step_;
  }

  const ScanSpec& spec_;
  Execution& execution_;
  MorselCursor morsels_;
  Row step_;
  std::uint64_t morsels_per_row_ = 0;
  std::optional<std::uint64_t> morsel_;  // It outlasts a call that meets NotReady.
  Batch input_;
};

/// Gives one batch for each table, since the same key may be in several.
class KeyLookup final : public Operator {
 public:
  KeyLookup(const KeyLookupSpec& spec, Lane& lane) : spec_(spec), graph_(lane.execution.graph) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    next_table_ = 0;
  }

  Step produce(Batch& output) override {
    if (next_table_ == spec_.tables.size()) return Step::NeedsInput;
    const Level& level = input_.levels[spec_.level];
    Selection rows = level.active;
    boost::container::small_vector<VectorPtr, 2> key;
    for (const Slot slot : spec_.key) {
      key.push_back(input_.column_at(slot, spec_.level, rows));
      rows = not_null(key.back(), rows);
    }
    if (rows.empty()) return Step::NeedsInput;

    const TableId table = spec_.tables[next_table_];
    Array<Row> found(level.size);
    graph_.find_keys(table, {key.data(), key.size()}, rows, found.data());
    auto nodes = make_flat(TypeId::Node, level.size);
    rows = rows.filter([&, ids = nodes->data<ElementId>()](std::size_t row) {
      ids[row] = element_id(table, found[row]);
      return found[row] != no_row;
    });

    const bool last = ++next_table_ == spec_.tables.size();
    output = last ? std::move(input_) : input_;
    output.restrict(spec_.level, std::move(rows));
    output.columns[spec_.node] = {.vector = std::move(nodes), .level = spec_.level};
    return last ? Step::LastOutput : Step::Output;
  }

 private:
  const KeyLookupSpec& spec_;
  const GraphSnapshot& graph_;
  Batch input_;
  std::size_t next_table_ = 0;
};

}  // namespace

void count_up(ElementId* ids, ElementId first, std::size_t count) { write_run(ids, first, count); }

Batch repeat_row(const Batch& input, Row row, Row size, std::size_t slots) {
  Batch output = Batch::of_rows(size, slots);
  for (Slot slot = 0; slot < input.columns.size(); ++slot) {
    if (const VectorPtr& column = input.columns[slot].vector) {
      output.columns[slot].vector = make_constant(gather(column, {&row, 1}), size);
    }
  }
  return output;
}

OperatorPlanPtr make_operator(ScanSpec spec) { return plan_of<Scan>(std::move(spec)); }
OperatorPlanPtr make_operator(KeyLookupSpec spec) { return plan_of<KeyLookup>(std::move(spec)); }

}  // namespace sheaf

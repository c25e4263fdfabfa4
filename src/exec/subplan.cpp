#include "exec/chain.h"
#include "exec/row_operators.h"

namespace sheaf {
namespace {

/// Feeds each input to a chain of its own, and counts what comes back for each row.
class SubplanOperator : public Operator {
 public:
  SubplanOperator(const Subplan& subplan, Lane& lane) : subplan_(subplan), lane_(lane) {}

  void consume(Batch&& input) final {
    input_ = std::move(input);
    const Level& level = input_.levels[subplan_.level];
    Batch inner = Batch::of_rows(level.size, lane_.execution.slot_count);
    inner.levels[0].active = level.active;
    for (const Slot slot : subplan_.imports)
      inner.columns[slot].vector = input_.column_at(slot, subplan_.level, level.active);
    auto numbers = make_flat(TypeId::Int64, level.size);
    level.active.for_each([out = numbers->data<std::size_t>()](std::size_t row) { out[row] = row; });
    inner.columns[subplan_.row_number].vector = std::move(numbers);
    counts_ = zero_counts(level);
    if (subplan_.found) inner.columns[*subplan_.found].vector = make_flat(TypeId::Int64, level.size, counts_);
    unmatched_ = level.active.size();
    // A chain that was left before it drained holds stale work.
    if (!chain_ || !chain_->drained()) {
      lane_.rising = subplan_.row_number;
      chain_ = std::make_unique<Chain>(subplan_.operators, lane_);
      lane_.rising.reset();
    }
    chain_->feed(std::move(inner));
  }

 protected:
  /// Returns the row numbers.
  VectorPtr count_matches(const Batch& inner) {
    const Column& column = inner.columns[subplan_.row_number];
    const auto [rows, weights] = inner.multiplicities(column.level);
    VectorPtr numbers = flatten(column.vector, rows);
    Row newly_matched = 0;
    rows.for_each([&, outer = numbers->data<std::size_t>(), counts = counts_.as<Weight>(),
                   more = weights.as<Weight>()](std::size_t row) {
      Weight& count = counts[outer[row]];
      newly_matched += static_cast<Row>(count == 0);
      count = add_weights(count, more != nullptr ? more[row] : 1);
    });
    unmatched_ -= newly_matched;
    return numbers;
  }

  const Subplan& subplan_;
  Lane& lane_;
  Batch input_;
  std::unique_ptr<Chain> chain_;
  Buffer counts_;
  Row unmatched_ = 0;
};

class CountSubplan final : public SubplanOperator {
 public:
  CountSubplan(const CountSubplanSpec& spec, Lane& lane)
      : SubplanOperator(spec.subplan, lane), use_(spec.use), total_(spec.total) {}

  Step produce(Batch& output) override {
    if (!chain_->drained() && (unmatched_ != 0 || use_.needs_exact_count())) {
      if (Batch inner; chain_->advance(inner)) count_matches(inner);
      return Step::Output;
    }
    output = std::move(input_);
    if (total_) {
      bind_total(output);
    } else {
      use_.apply(output, subplan_.level, std::move(counts_));
    }
    return Step::LastOutput;
  }

 private:
  void bind_total(Batch& batch) {
    const Level& level = batch.levels[subplan_.level];
    Weight bits = 0;
    level.active.for_each([&, counts = counts_.as<Weight>()](std::size_t row) { bits |= counts[row]; });
    if ((bits >> 63U) != 0) throw Error(status::numeric_out_of_range, "a count is too large for INT64");
    batch.columns[*total_] = {.vector = make_flat(TypeId::Int64, level.size, std::move(counts_)),
                              .level = subplan_.level};
  }

  CountUse use_;
  std::optional<Slot> total_;
};

class Optional final : public SubplanOperator {
 public:
  Optional(const OptionalSpec& spec, Lane& lane) : SubplanOperator(spec.subplan, lane), exports_(spec.exports) {}

  Step produce(Batch& output) override {
    if (chain_->drained()) return emit_unmatched(output);
    if (Batch inner; chain_->advance(inner)) emit_matches(inner, output);
    return Step::Output;
  }

 private:
  void emit_matches(const Batch& inner, Batch& output) {
    const Level& found = inner.levels[0];
    const VectorPtr numbers = count_matches(inner);
    const auto* outer = numbers->data<std::size_t>();
    // A new level starts out all active, so the first and the last row need a parent even if they are not.
    const Buffer parents = Buffer::of<Row>(found.size);
    parents.as<Row>()[0] = static_cast<Row>(outer[found.active.begin_row()]);
    parents.as<Row>()[found.size - 1] = static_cast<Row>(outer[found.active.end_row() - 1]);
    found.active.for_each([=, out = parents.as<Row>()](std::size_t row) { out[row] = static_cast<Row>(outer[row]); });

    output = input_;
    const LevelId level = output.add_level(subplan_.level, found.size, parents);
    output.levels[level].active = found.active;
    output.levels[level].weights = found.weights;
    for (const TypedSlot& column : exports_) {
      output.columns[column.slot] = {.vector = inner.columns[column.slot].vector, .level = level};
    }
  }

  Step emit_unmatched(Batch& output) {
    if (unmatched_ == 0) return Step::NeedsInput;
    const Selection rows = input_.levels[subplan_.level].active.filter(
        [counts = counts_.as<Weight>()](std::size_t row) { return counts[row] == 0; });
    output = std::move(input_);
    const LevelId level = output.add_level(subplan_.level, rows.size(), rows.to_buffer());
    for (const TypedSlot& column : exports_) {
      output.columns[column.slot] = {.vector = make_constant(column.type, {}, rows.size()), .level = level};
    }
    return Step::LastOutput;
  }

  const std::vector<TypedSlot>& exports_;
};

}  // namespace

OperatorPlanPtr make_operator(CountSubplanSpec spec) { return plan_of<CountSubplan>(std::move(spec)); }
OperatorPlanPtr make_operator(OptionalSpec spec) { return plan_of<Optional>(std::move(spec)); }

}  // namespace sheaf

#include "exec/row_operators.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "exec/morsel_cursor.h"
#include "vector/order.h"

namespace sheaf {
namespace {

class Filter final : public Transform {
 public:
  Filter(const FilterSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution), predicate_(*spec.predicate) {}

 private:
  void apply(Batch& batch) override {
    const Level& level = batch.levels[spec_.level];
    batch.restrict(spec_.level, predicate_.select(LevelInputs(execution_, batch, spec_.level), level.active));
    const Selection& rows = level.active;
    if (!spec_.compacted || level.weights || rows.is_dense() || rows.size() > level.size / 5 * 3) return;
    Batch dense = Batch::of_rows(rows.size(), execution_.slot_count);
    for (const Slot slot : *spec_.compacted) dense.columns[slot].vector = compact(batch.columns[slot].vector, rows);
    batch = std::move(dense);
  }

  const FilterSpec& spec_;
  Execution& execution_;
  Evaluator predicate_;
};

class Project final : public Transform {
 public:
  Project(const ProjectSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution), value_(*spec.value) {}

 private:
  void apply(Batch& batch) override {
    const LevelId level = spec_.level;
    batch.columns[spec_.slot] = {
        .vector = value_.evaluate(LevelInputs(execution_, batch, level), batch.levels[level].active), .level = level};
  }

  const ProjectSpec& spec_;
  Execution& execution_;
  Evaluator value_;
};

class Prune final : public Transform {
 public:
  Prune(const PruneSpec& /*spec*/, Lane& /*lane*/) {}

 private:
  void apply(Batch& batch) override { batch.prune(); }
};

class Unnest final : public Operator {
 public:
  Unnest(const UnnestSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution), list_(*spec.list) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    lists_ = nullptr;
    next_ = 0;
  }

  Step produce(Batch& output) override {
    if (!lists_) {
      const Selection& active = input_.levels[spec_.level].active;
      lists_ = flatten(list_.evaluate(LevelInputs(execution_, input_, spec_.level), active), active);
      rows_ = not_null(lists_, active);
    }
    const Row capacity = execution_.batch_size;
    const Buffer parents = Buffer::of<Row>(capacity);
    const Buffer items = Buffer::of<Row>(capacity);
    auto positions = make_flat(TypeId::Int64, capacity);
    Row size = 0;
    while (next_ < rows_.size() && size < capacity) {
      const Row row = rows_[next_];
      const ListRef list = lists_->data<ListRef>()[row];
      for (; position_ < list.size && size < capacity; ++position_) {
        const Row item = list.offset + position_;
        if (spec_.distinct && !seen_.insert(value_at(*lists_->children[0], item)).second) continue;
        parents.as<Row>()[size] = row;
        items.as<Row>()[size] = item;
        positions->data<std::int64_t>()[size++] = spec_.first_position + position_;
      }
      if (position_ < list.size) break;
      ++next_;
      position_ = 0;
      seen_.clear();
    }
    if (size == 0) return Step::NeedsInput;

    const bool last = next_ == rows_.size();
    output = last ? std::move(input_) : input_;
    const LevelId level = output.add_level(spec_.level, size, parents);
    output.columns[spec_.element] = {.vector = make_dictionary(lists_->children[0], items, size), .level = level};
    positions->size = size;
    if (spec_.position) output.columns[*spec_.position] = {.vector = std::move(positions), .level = level};
    return last ? Step::LastOutput : Step::Output;
  }

 private:
  struct Hash {
    std::size_t operator()(const Value& value) const { return hash_value(value); }
  };

  const UnnestSpec& spec_;
  Execution& execution_;
  Evaluator list_;
  Batch input_;
  VectorPtr lists_;
  Selection rows_;
  Row next_ = 0;
  Row position_ = 0;
  boost::unordered_flat_set<Value, Hash, std::equal_to<>, BudgetAllocator<Value>> seen_;
};

class Split final : public Operator {
 public:
  Split(const SplitSpec& spec, Lane& lane) : spec_(spec), morsels_(lane, true) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    morsels_.offer((input_.levels[spec_.level].active.size() + spec_.morsel_rows - 1) / spec_.morsel_rows);
  }

  Step produce(Batch& output) override {
    const auto morsel = morsels_.next();
    if (!morsel) return Step::NeedsInput;
    const Selection& rows = input_.levels[spec_.level].active;
    const auto first = static_cast<Row>(*morsel * spec_.morsel_rows);
    output = input_;
    output.restrict(spec_.level, rows.slice(first, std::min(first + spec_.morsel_rows, rows.size())));
    return Step::Output;
  }

 private:
  const SplitSpec& spec_;
  MorselCursor morsels_;
  Batch input_;
};

class ReadRows final : public Operator {
 public:
  ReadRows(const ReadRowsSpec& spec, Lane& lane)
      : execution_(lane.execution),
        rows_(execution_.bridge<RowsBridge>(spec.rows)),
        morsels_(lane, spec.morsel_rows != 0),
        step_(spec.morsel_rows != 0 ? std::min(spec.morsel_rows, execution_.batch_size) : execution_.batch_size) {}

  void consume(Batch&& /*input*/) override {
    std::uint64_t count = 0;
    for (const StoredChunk& chunk : rows_.chunks) count += morsels_in(chunk);
    morsels_.offer(count);
  }

  Step produce(Batch& output) override {
    if (next_ == end_ && !start_morsel()) return Step::NeedsInput;
    const Row size = std::min(execution_.batch_size, end_ - next_);
    output = Batch::of_rows(size, execution_.slot_count);
    for (std::size_t column = 0; column < rows_.slots.size(); ++column) {
      output.columns[rows_.slots[column]].vector = make_slice(in_hand_->column(column), next_, size);
    }
    next_ += size;
    return Step::Output;
  }

 private:
  /// A spilled chunk is one morsel, so that only one lane reads it.
  [[nodiscard]] std::uint64_t morsels_in(const StoredChunk& chunk) const {
    return chunk.is_spilled() ? 1 : (std::uint64_t{chunk.size()} + step_ - 1) / step_;
  }

  bool start_morsel() {
    const auto morsel = morsels_.next();
    if (!morsel) return false;
    while (*morsel >= morsels_before_ + morsels_in(rows_.chunks[chunk_])) {
      morsels_before_ += morsels_in(rows_.chunks[chunk_++]);
    }
    in_hand_ = &rows_.chunks[chunk_];
    next_ = static_cast<Row>((*morsel - morsels_before_) * step_);
    end_ = next_ + std::min(step_, in_hand_->size() - next_);
    if (in_hand_->is_spilled()) {
      loaded_ = StoredChunk(in_hand_->load());
      in_hand_ = &loaded_;
      end_ = loaded_.size();
    }
    return true;
  }

  Execution& execution_;
  const RowsBridge& rows_;
  MorselCursor morsels_;
  Row step_;
  std::size_t chunk_ = 0;
  std::uint64_t morsels_before_ = 0;
  const StoredChunk* in_hand_ = nullptr;  // In memory.
  StoredChunk loaded_;
  Row next_ = 0;
  Row end_ = 0;
};

}  // namespace

OperatorPlanPtr make_operator(FilterSpec spec) { return plan_of<Filter>(std::move(spec)); }
OperatorPlanPtr make_operator(ProjectSpec spec) { return plan_of<Project>(std::move(spec)); }
OperatorPlanPtr make_operator(PruneSpec spec) { return plan_of<Prune>(spec); }
OperatorPlanPtr make_operator(UnnestSpec spec) { return plan_of<Unnest>(std::move(spec)); }
OperatorPlanPtr make_operator(SplitSpec spec) { return plan_of<Split>(spec); }
OperatorPlanPtr make_operator(ReadRowsSpec spec) { return plan_of<ReadRows>(spec); }

}  // namespace sheaf

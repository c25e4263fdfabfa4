#include "exec/scan_remote.h"

#include <algorithm>

#include "exec/morsel_cursor.h"
#include "exec/scan.h"

namespace sheaf {
namespace {

class RemoteScan final : public Operator {
 public:
  RemoteScan(const RemoteScanSpec& spec, Lane& lane)
      : spec_(spec),
        execution_(lane.execution),
        morsels_(lane, spec.scan.morsel_rows != 0),
        step_(std::uint64_t{execution_.batch_size} * batches_per_morsel),
        most_(std::clamp<Row>(spec.first_rows, 1, execution_.batch_size)) {
    for (const TableId table : spec.scan.tables) morsels_per_row_ += morsels_in(table);
  }

  void consume(Batch&& input) override {
    input_ = std::move(input);
    morsels_.offer(morsels_per_row_ * input_.levels[root_level].active.size());
  }

  Step produce(Batch& output) override {
    if (next_ == end_ && !start_morsel()) return Step::NeedsInput;
    for (const ExprPtr& operand : std::span(spec_.predicate.operands).subspan(operands_.size())) {
      const Batch one = Batch::of_rows(1, 0);
      operands_.push_back(Evaluator(*operand).evaluate(LevelInputs(execution_, one, root_level), Selection::all(1)));
    }
    const Pushdown::Scanned found =
        execution_.graph.pushdown()->scan(table_, next_, end_, most_, spec_.predicate.condition, operands_);
    next_ = found.next;
    const auto size = static_cast<Row>(found.rows.size());
    most_ = static_cast<Row>(std::min<std::uint64_t>(std::uint64_t{2} * most_, execution_.batch_size));
    auto nodes = make_flat(TypeId::Node, size);
    std::ranges::transform(found.rows, nodes->data<ElementId>(), [&](Row row) { return element_id(table_, row); });
    output = repeat_row(input_, input_row_, size, execution_.slot_count);
    output.columns[spec_.scan.node].vector = std::move(nodes);
    return Step::Output;
  }

 private:
  /// A request that finds little should still cover much.
  static constexpr std::uint64_t batches_per_morsel = 64;

  [[nodiscard]] std::uint64_t morsels_in(TableId table) const {
    return (execution_.graph.row_limit(TypeId::Node, table) + step_ - 1) / step_;
  }

  bool start_morsel() {
    const auto morsel = morsels_.next();
    if (!morsel) return false;
    input_row_ = input_.levels[root_level].active[static_cast<Row>(*morsel / morsels_per_row_)];
    std::uint64_t index = *morsel % morsels_per_row_;
    auto table = spec_.scan.tables.begin();
    for (; index >= morsels_in(*table); ++table) index -= morsels_in(*table);
    table_ = *table;
    next_ = static_cast<Row>(index * step_);
    end_ = static_cast<Row>(std::min<std::uint64_t>(next_ + step_, execution_.graph.row_limit(TypeId::Node, table_)));
    return true;
  }

  const RemoteScanSpec& spec_;
  Execution& execution_;
  MorselCursor morsels_;
  std::uint64_t step_;
  Row most_;
  std::uint64_t morsels_per_row_ = 0;
  std::vector<VectorPtr> operands_;
  Batch input_;

  // The morsel in hand, which outlasts a call that meets NotReady.
  Row input_row_ = 0;
  TableId table_ = 0;
  Row next_ = 0;
  Row end_ = 0;
};

}  // namespace

OperatorPlanPtr make_operator(RemoteScanSpec spec) { return plan_of<RemoteScan>(std::move(spec)); }

}  // namespace sheaf

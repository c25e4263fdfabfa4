#include "exec/scan_outside.h"

#include <algorithm>
#include <deque>

#include "exec/morsel_cursor.h"
#include "exec/scan.h"
#include "exec/scan_blocks.h"

namespace sheaf {
namespace {

using lake::RowRange;

class OutsideScan final : public Operator {
 public:
  OutsideScan(const OutsideScanSpec& spec, Lane& lane)
      : spec_(spec),
        execution_(lane.execution),
        graph_(dynamic_cast<const virt::VirtualGraph&>(lane.execution.graph)),
        cursor_(lane, spec.morsel_rows != 0),
        filters_(spec.sources.size()),
        thresholds_(spec.sources.size()) {
    for (std::size_t source = 0; source < spec.sources.size(); ++source) add_morsels(source, lane);
  }

  void consume(Batch&& input) override {
    input_ = std::move(input);
    input_row_ = no_row;
    cursor_.offer(morsels_.size() * input_.levels[root_level].active.size());
  }

  Step produce(Batch& output) override {
    if (runs_.empty() && !claim_morsel()) return Step::NeedsInput;
    while (!runs_.empty() && !is_admitted(runs_.front())) runs_.pop_front();
    if (runs_.empty()) {
      output = Batch::of_rows(0, execution_.slot_count);
      return Step::Output;
    }
    // Batches end at round numbers, as the blocks of join indexes do.
    RowRange& rest = runs_.front().rows;
    const Row first = rest.begin;
    const Row size = std::min(rest.size(), execution_.batch_size - (first % execution_.batch_size));
    emit(spec_.sources[source_], first, size, output);
    rest.begin += size;
    if (rest.size() == 0) runs_.pop_front();
    return Step::Output;
  }

 private:
  struct Morsel {
    std::size_t source = 0;
    RowRange rows;
  };
  /// Rows that have yet to be given and, for a top-k, the block that they are in.
  struct Run {
    RowRange rows;
    std::optional<lake::Block> block;
  };

  [[nodiscard]] const lake::Table& table_of(std::size_t source) const {
    return graph_.table(spec_.kind, spec_.sources[source].table);
  }

  /// Every lane makes the same list.
  void add_morsels(std::size_t source, Lane& lane) {
    const OutsideScanSpec::Source& own = spec_.sources[source];
    const lake::Table& table = table_of(source);
    if (!spec_.top_k || !own.first_key) {
      for (const RowRange part : graph_.parts(spec_.kind, own.table)) add_morsels(source, part);
      return;
    }
    const BlockThreshold& threshold =
        thresholds_[source].emplace(*spec_.top_k, table.columns()[*own.first_key].type, lane);
    std::vector<lake::Block> blocks = table.blocks(*own.first_key, lake::Grain::RowGroup, {0, table.rows()});
    std::ranges::stable_sort(blocks,
                             [&](const auto& left, const auto& right) { return threshold.promises_more(left, right); });
    for (const lake::Block& block : blocks) add_morsels(source, block.rows);
  }

  void add_morsels(std::size_t source, RowRange rows) {
    constexpr std::uint64_t morsels_per_thread = 8;
    constexpr std::uint64_t longest = std::uint64_t{1} << 18U;
    std::uint64_t most = std::clamp<std::uint64_t>(table_of(source).rows() / (morsels_per_thread * execution_.threads),
                                                   std::min<std::uint64_t>(execution_.batch_size, longest), longest);
    // The planner asks for less than a batch where each row is much work.
    if (spec_.morsel_rows != 0 && spec_.morsel_rows < execution_.batch_size) {
      most = std::max<std::uint64_t>(spec_.morsel_rows, most / morsels_per_thread);
    }
    const std::uint64_t count = (rows.size() + most - 1) / most;
    const auto border = [&](std::uint64_t index) {
      return static_cast<Row>(rows.begin + (rows.size() * index / count));
    };
    for (std::uint64_t index = 0; index < count; ++index)
      morsels_.push_back({source, {border(index), border(index + 1)}});
  }

  bool claim_morsel() {
    const std::optional<std::uint64_t> number = cursor_.next();
    if (!number) return false;
    const Row input_row = input_.levels[root_level].active[static_cast<Row>(*number / morsels_.size())];
    if (std::exchange(input_row_, input_row) != input_row) std::ranges::fill(filters_, std::nullopt);
    const Morsel& morsel = morsels_[*number % morsels_.size()];
    source_ = morsel.source;
    const OutsideScanSpec::Source& own = spec_.sources[source_];
    const lake::Table& table = table_of(source_);
    const auto is_worth_a_look = [&](ColumnId key) {
      return std::ranges::any_of(table.blocks(key, lake::Grain::RowGroup, morsel.rows),
                                 [&](const lake::Block& block) { return thresholds_[source_]->admits(block); });
    };
    const std::optional<ColumnId> key = thresholds_[source_] ? own.first_key : std::nullopt;
    if (key && !is_worth_a_look(*key)) return true;

    std::optional<BlockFilter>& filter = filters_[source_];
    if (!filter) filter.emplace(own, graph_, execution_, input_, input_row);
    for (const RowRange rows : filter->apply(table, morsel.rows)) {
      if (!key) {
        runs_.push_back({.rows = rows});
        continue;
      }
      for (lake::Block& block : table.blocks(*key, lake::Grain::Page, rows)) {
        const RowRange both{std::max(rows.begin, block.rows.begin), std::min(rows.end, block.rows.end)};
        if (both.begin < both.end) runs_.push_back({.rows = both, .block = std::move(block)});
      }
    }
    return true;
  }

  bool is_admitted(const Run& run) {
    std::optional<BlockThreshold>& threshold = thresholds_[source_];
    return !run.block || !threshold || threshold->admits(*run.block);
  }

  void emit(const OutsideScanSpec::Source& source, Row first, Row size, Batch& output) const {
    auto elements = make_flat(spec_.kind, size);
    auto* ids = elements->data<ElementId>();
    count_up(ids, element_id(source.table, first), size);
    output = repeat_row(input_, input_row_, size, execution_.slot_count);
    Selection& rows = output.levels[root_level].active;
    rows = graph_.without_holes(spec_.kind, source.table,
                                {.ids = ids, .selected = rows, .size = size, .consecutive = true});
    if (source.hop && !rows.empty()) bind_ends(*source.hop, ids, output);
    output.columns[spec_.element].vector = std::move(elements);
  }

  void bind_ends(const Hop& hop, const ElementId* ids, Batch& output) const {
    const Row size = output.levels[root_level].size;
    Selection& rows = output.levels[root_level].active;
    Array<Row> from(size);
    Array<Row> to(size);
    graph_.read_end_points(hop.edges, {.ids = ids, .selected = rows, .size = size, .consecutive = rows.is_dense()},
                           from.data(), to.data());
    if (hop.direction == Direction::Backward) from.swap(to);
    if (hop.skip_loops) rows = rows.filter([&](std::size_t row) { return from[row] != to[row]; });
    const auto bind = [&](Slot slot, TableId table, const Row* ends) {
      auto nodes = make_flat(TypeId::Node, size);
      rows.for_each([=, out = nodes->data<ElementId>()](std::size_t row) { out[row] = element_id(table, ends[row]); });
      output.columns[slot].vector = std::move(nodes);
    };
    bind(spec_.from, hop.from, from.data());
    bind(spec_.to, hop.to, to.data());
  }

  const OutsideScanSpec& spec_;
  Execution& execution_;
  const virt::VirtualGraph& graph_;
  MorselCursor cursor_;
  std::vector<Morsel> morsels_;
  // By source.
  std::vector<std::optional<BlockFilter>> filters_;
  std::vector<std::optional<BlockThreshold>> thresholds_;

  Batch input_;
  Row input_row_ = no_row;
  std::size_t source_ = 0;
  std::deque<Run> runs_;
};

}  // namespace

OperatorPlanPtr make_operator(OutsideScanSpec spec) { return plan_of<OutsideScan>(std::move(spec)); }

}  // namespace sheaf

#include <algorithm>

#include "exec/row_operators.h"

namespace sheaf {
namespace {

/// Walks through the combinations of one row from each level of a pruned batch, the last level turning fastest.
class Odometer {
 public:
  explicit Odometer(const Batch& batch) : batch_(batch), wheels_(batch.levels.size()) {
    for (LevelId id = 1; id < wheels_.size(); ++id) {
      const Level& level = batch.levels[id];
      Wheel& wheel = wheels_[id];
      wheel.begins.resize(batch.levels[level.parent].size);
      wheel.ends.resize(wheel.begins.size());
      const Row* parents = level.parents.as<Row>();
      for (Row index = 0; index < level.active.size(); ++index) wheel.ends[parents[level.active[index]]] = index + 1;
      for (Row index = level.active.size(); index-- > 0;) wheel.begins[parents[level.active[index]]] = index;
    }
    wheels_[0].end = batch.levels[0].active.size();
    rewind_after(root_level);
  }

  [[nodiscard]] Row row(LevelId level) const { return batch_.levels[level].active[wheels_[level].index]; }

  [[nodiscard]] Weight weight() const {
    Weight product = 1;
    for (LevelId id = 0; id < wheels_.size(); ++id) {
      if (const auto* weights = batch_.levels[id].weights.as<Weight>())
        product = multiply_weights(product, weights[row(id)]);
    }
    return product;
  }

  /// Returns false after the last combination.
  bool advance() {
    for (auto id = static_cast<LevelId>(wheels_.size()); id-- > 0;) {
      if (++wheels_[id].index < wheels_[id].end) {
        rewind_after(id);
        return true;
      }
    }
    return false;
  }

 private:
  /// Positions count in the level's active rows.
  struct Wheel {
    Array<Row> begins;  // By parent row.
    Array<Row> ends;
    Row index = 0;
    Row end = 0;
  };

  void rewind_after(LevelId turned) {
    for (LevelId id = turned + 1; id < wheels_.size(); ++id) {
      const Row parent = row(batch_.levels[id].parent);
      wheels_[id].index = wheels_[id].begins[parent];
      wheels_[id].end = wheels_[id].ends[parent];
    }
  }

  const Batch& batch_;
  std::vector<Wheel> wheels_;
};

class Flatten final : public Operator {
 public:
  Flatten(const FlattenSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution) {}

  void consume(Batch&& input) override { input_ = std::move(input); }

  Step produce(Batch& output) override {
    if (!odometer_) {
      if (const auto tip = tip_of_slots()) collapse_to(*tip);
      if (input_.levels.size() == 1 && (spec_.keep_weights || !input_.levels[0].weights)) {
        output = std::move(input_);
        return Step::LastOutput;
      }
      input_.prune();
      if (input_.empty()) return Step::NeedsInput;
      repeats_left_ = odometer_.emplace(input_).weight();
    }
    if (enumerate(*odometer_, output)) return Step::Output;
    odometer_.reset();
    return Step::LastOutput;
  }

 private:
  /// The deepest level of the slots, if they lie on one path from the root.
  [[nodiscard]] std::optional<LevelId> tip_of_slots() const {
    LevelId tip = root_level;
    for (const Slot slot : spec_.slots) tip = std::max(tip, input_.columns[slot].level);
    const bool on_path =
        std::ranges::all_of(spec_.slots, [&](Slot slot) { return input_.is_above(input_.columns[slot].level, tip); });
    return on_path ? std::optional(tip) : std::nullopt;
  }

  /// Makes `tip` the only level. Its ancestors' columns become dictionaries, and all else becomes weights.
  void collapse_to(LevelId tip) {
    auto [rows, weights] = input_.multiplicities(tip);
    Batch flat = Batch::of_rows(input_.levels[tip].size, execution_.slot_count);
    for (const Slot slot : spec_.slots) flat.columns[slot].vector = input_.column_at(slot, tip, rows);
    flat.levels[0].active = std::move(rows);
    flat.levels[0].weights = std::move(weights);
    input_ = std::move(flat);
  }

  /// Returns whether there are more rows.
  bool enumerate(Odometer& odometer, Batch& output) {
    const Row capacity = execution_.batch_size;
    std::vector<Buffer> rows(input_.levels.size());
    for (Buffer& buffer : rows) buffer = Buffer::of<Row>(capacity);
    const Buffer weights = spec_.keep_weights ? Buffer::of<Weight>(capacity) : Buffer();
    Row size = 0;
    bool more = true;
    while (more && size < capacity) {
      const auto copies = weights ? 1 : static_cast<Row>(std::min<Weight>(repeats_left_, capacity - size));
      for (LevelId id = 0; id < rows.size(); ++id) std::fill_n(rows[id].as<Row>() + size, copies, odometer.row(id));
      if (weights) weights.as<Weight>()[size] = repeats_left_;
      repeats_left_ = weights ? 0 : repeats_left_ - copies;
      size += copies;
      if (repeats_left_ != 0) continue;
      more = odometer.advance();
      if (more) repeats_left_ = odometer.weight();
    }
    output = Batch::of_rows(size, execution_.slot_count);
    if (weights) output.scale(root_level, weights);
    for (const Slot slot : spec_.slots) {
      const Column& column = input_.columns[slot];
      output.columns[slot].vector = make_dictionary(column.vector, rows[column.level], size);
    }
    return more;
  }

  const FlattenSpec& spec_;
  Execution& execution_;
  Batch input_;
  std::optional<Odometer> odometer_;
  Weight repeats_left_ = 0;
};

}  // namespace

OperatorPlanPtr make_operator(FlattenSpec spec) { return plan_of<Flatten>(std::move(spec)); }

}  // namespace sheaf

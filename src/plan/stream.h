#pragma once

#include <boost/container/small_vector.hpp>
#include <functional>
#include <optional>

#include "exec/row_operators.h"
#include "plan/context.h"

namespace sheaf::planner {

using Slots = boost::container::small_vector<Slot, 6>;

/// An operator of a stream. One of `plan`, `source` and `count` is set.
struct Stage {
  std::string name;
  std::string detail;
  OperatorPlanPtr plan;
  /// A scan, given its morsel size.
  std::function<OperatorPlanPtr(Row morsel_rows)> source;
  /// A count, which can be put to another use in another stream.
  std::function<OperatorPlanPtr(LevelId level, CountUse use)> count;
  CountUse use;
  bool adds_level = false;
  /// Two lanes would not get the same rows from it.
  bool unrepeatable = false;
  std::vector<PlanLine> subplan;

  // Set by the stream.
  LevelId level = root_level;
  double rows = 0;
  double cost_so_far = 0;
};

/// A top-k later in the stream, whose threshold is to be applied as soon as its first key can be computed.
struct Threshold {
  BridgeId sort = 0;
  logical::SortKey key;
  double limit = 0;
};

/// A pipeline in the making: the shape of its batches, its estimated rows and cost so far, and its operators.
///
/// A sketch of a stream keeps the estimates but makes no operators. It is cheap to copy, so the search for a plan runs
/// the same code on sketches that then builds the plan.
class Stream {
 public:
  struct LevelShape {
    LevelId parent = root_level;
    double rows = 1;    ///< Over the whole run.
    double weight = 1;  ///< The mean.
    double passes = 1;  ///< Over each parent, one for each edge table.
  };

  struct Binding {
    Slot slot = 0;
    LevelId level = root_level;
    bool in_order = false;  ///< Elements that come in the order of their table.
    double repeats = 1;     ///< For how many rows in a run the value stays the same.
  };

  /// One row without columns.
  explicit Stream(Context& context)
      : frame(context.run_once), context_(&context), stages_(std::make_shared<std::vector<Stage>>()) {}
  /// The rows that an earlier pipeline left.
  static Stream reading(Context& context, BridgeId bridge, std::span<const Slot> slots, double rows);
  /// The same, within a frame. The rows of a frame that runs for many outer rows have its `row_number` too.
  static Stream reading(Context& context, Frame& frame, BridgeId bridge, std::span<const Slot> slots, double rows);
  /// The start of a subplan over the rows of `level`.
  [[nodiscard]] Stream subplan(LevelId level, const Slots& imports, Slot row_number) const;
  [[nodiscard]] Stream sketch() const;

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] bool is_sketch() const { return !stages_; }
  /// Whether it runs for the rows of another stream.
  [[nodiscard]] bool is_subplan() const { return row_number_.has_value(); }
  [[nodiscard]] std::optional<Slot> row_number() const { return row_number_; }
  [[nodiscard]] double cost() const { return cost_; }
  [[nodiscard]] std::size_t stage_count() const { return stage_count_; }

  [[nodiscard]] const Binding* find(Slot slot) const;
  [[nodiscard]] bool is_bound(Slot slot) const { return find(slot) != nullptr; }
  [[nodiscard]] Slots bound_slots() const;
  [[nodiscard]] Slots bound_among(const SlotSet& slots) const;
  [[nodiscard]] std::size_t level_count() const { return levels_.size(); }
  [[nodiscard]] bool is_above(LevelId upper, LevelId lower) const;
  [[nodiscard]] double rows(LevelId level) const { return levels_[level].rows; }
  /// How many rows an operator on the level gets: they come again with each pass of a level in another branch.
  [[nodiscard]] double visits(LevelId level) const;
  [[nodiscard]] double flat_rows() const;
  [[nodiscard]] double repeats(Slot slot, LevelId level) const;
  /// What it costs a row of `level` to read something that is stored for each element of the slot.
  [[nodiscard]] double access_cost(Slot slot, LevelId level) const;

  /// `level` or, if one has fewer rows, a descendant.
  [[nodiscard]] LevelId cheapest_under(LevelId level) const;
  /// The cheapest level that sees all the slots, if they lie on one path.
  [[nodiscard]] std::optional<LevelId> level_seeing(std::span<const Slot> slots) const;
  /// The same, after flattening if need be.
  LevelId unite(std::span<const Slot> slots);

  /// Records an operator, after the calls below have described its output. `make` returns the Stage.
  template <class Make>
  void emit(LevelId level, double cost, Make make) {
    cost_ += cost + stage_cost;
    ++stage_count_;
    if (stages_) record(level, make());
  }
  void charge(double cost) { cost_ += cost; }

  /// A slot for a value that the query does not name. `name` is called only if it matters.
  template <class Name>
  Slot new_slot(const Type& type, Name name) {
    return stages_ ? context_->add_slot(name(), type) : sketch_slots_--;
  }
  void bind(const Binding& binding) { bindings_.push_back(binding); }
  /// Forgets the slots that are not among `kept`, so that nothing carries them along.
  void keep_only(const SlotSet& kept);
  LevelId add_level(LevelId parent, double fan_out, double passes = 1);
  void narrow(LevelId level, double share);
  /// Rows of the level may now have weights.
  void weigh(LevelId level, double mean_count);
  /// The rows are now those of a scan, and `input` flat rows each make that many.
  void become_scan(Slot node, double table_rows);

  /// Makes one level of all bound slots, or of some, unless that is the shape already.
  void flatten(bool keep_weights);
  void flatten(std::span<const Slot> slots, bool keep_weights);

  /// Ends the pipeline and adds it to its frame.
  void finish(BridgeId bridge, SinkPlanPtr sink, PlanLine line, double sink_cost, bool parallel = true);
  /// Ends a subplan.
  std::vector<OperatorPlanPtr> finish_subplan(std::vector<PlanLine>& lines);
  [[nodiscard]] std::span<Stage> stages() const { return *stages_; }

  bool weighted = false;              ///< Some row may stand for several, or come twice.
  bool ordered = false;               ///< The query has put the rows in an order.
  std::optional<Slot> only_scan;      ///< The rows are a subset of this node's scan.
  std::optional<BridgeId> untouched;  ///< The rows are still those of this bridge.
  Frame* frame;                       ///< Gets its pipeline. Null in a subplan, which has none.
  const Threshold* threshold = nullptr;
  /// In a subplan that needs only one match for each row: the slot that tells whether it has one.
  std::optional<Slot> found;
  /// Expressions whose values are in a slot.
  std::vector<std::pair<ExprPtr, Slot>> known;

 private:
  /// Of making an operator and calling it once.
  static constexpr double stage_cost = 200;

  void record(LevelId level, Stage stage);
  [[nodiscard]] double unweighted_rows() const;
  /// Returns whether lanes can share the work.
  bool share_out(Row& source_morsel, std::size_t& source);
  OperatorPlanPtr build(Stage& stage, Row morsel_rows, std::vector<PlanLine>& lines) const;

  Context* context_;
  std::shared_ptr<std::vector<Stage>> stages_;
  boost::container::small_vector<LevelShape, 6> levels_{LevelShape{}};
  boost::container::small_vector<Binding, 16> bindings_;
  std::optional<Slot> row_number_;
  double cost_ = 0;
  std::size_t stage_count_ = 0;
  Slot sketch_slots_ = ~Slot{0};
};

std::string describe(const CountUse& use, const Context& context);

inline std::span<const Slot> view(const Slots& slots) { return {slots.data(), slots.size()}; }

}  // namespace sheaf::planner

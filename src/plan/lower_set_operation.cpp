// Every set operation appends the rows of its arms to one bridge. All but UNION ALL and OTHERWISE then group them.

#include <algorithm>

#include "exec/collect.h"
#include "plan/estimate.h"
#include "plan/frame.h"
#include "plan/lower_expression.h"
#include "plan/lower_nested.h"

namespace sheaf::planner {
namespace {

using Kind = logical::SetOperation::Kind;

ExprPtr number(std::size_t value) { return make_literal(static_cast<std::int64_t>(value)); }

Demand demand_for(std::span<const ExprPtr> values, bool counts_matter) {
  Demand demand{.counts_matter = counts_matter};
  for (const ExprPtr& value : values) add_reads(*value, demand.needed);
  demand.ties = {demand.needed};
  return demand;
}

class SetLowering {
 public:
  SetLowering(Stream& stream, const logical::SetOperation& operation, const Demand& after)
      : stream_(stream),
        operation_(operation),
        after_(after),
        before_(stream.context()),
        context_(before_.on_graph(operation.graph)),
        frame_(*stream.frame),
        bridge_(context_.add_bridge()),
        groups_(operation.kind != Kind::Otherwise && (operation.kind != Kind::Union || !operation.all)),
        counts_(operation.all && groups_) {}

  void lower() {
    choose_columns();
    const Junction input(stream_);
    std::vector<std::size_t> ends;
    for (std::size_t arm = 0; arm < operation_.arms.size(); ++arm) {
      stream_ = input.resume(before_);
      const bool skips_answered = operation_.kind == Kind::Otherwise && frame_.partitions && arm != 0;
      if (skips_answered) {
        frame_.answered.push_back(bridge_);
        drop_answered(stream_);
      }
      lower_arm(arm);
      if (skips_answered) frame_.answered.pop_back();
      ends.push_back(frame_.pipelines.size());
    }
    if (operation_.kind == Kind::Otherwise && !frame_.partitions) {
      for (const std::size_t end : ends) frame_.pipelines[end - 1].makes_needless = ends.back() - end;
    }
    stream_ = Stream::reading(context_, frame_, bridge_, merged_, rows_);
    stream_.ordered = ordered_;
    if (groups_) combine();
  }

 private:
  void choose_columns() {
    for (std::size_t i = 0; i < operation_.columns.size(); ++i) {
      const Slot column = operation_.columns[i];
      if (!groups_ && !after_.needed.contains(column)) continue;
      wanted_.push_back(i);
      merged_.push_back(groups_ ? copy_of(column, context_) : column);
    }
    if (counts_ || operation_.kind == Kind::Except) merged_.push_back(context_.add_slot("tally", TypeId::Int64));
  }

  static Slot copy_of(Slot slot, Context& context) {
    const Slot copy = context.add_slot(context.name_of(slot), context.typed(slot).type);
    if (context.query.slots[slot].graph == context.graph) context.facts[copy] = context.facts[slot];
    return copy;
  }

  void lower_arm(std::size_t index) {
    const logical::SetOperation::Arm& arm = operation_.arms[index];
    std::vector<ExprPtr> values;
    for (const std::size_t column : wanted_) values.push_back(arm.values[column]);
    Demand demand = demand_for(values, groups_ ? counts_ : after_.counts_matter);
    demand.order_matters = !groups_ && after_.order_matters;
    lower_clauses(stream_, arm.body, demand);
    if (counts_ || operation_.kind == Kind::Intersect || (groups_ && repeats_much(values))) group(values);

    if (operation_.kind == Kind::Except && !counts_) values.push_back(number(index));
    if (operation_.kind == Kind::Except && counts_ && index != 0) values.back() = make_call("negate", {values.back()});
    append(values, index == 0);
  }

  [[nodiscard]] bool repeats_much(std::span<const ExprPtr> values) const {
    double groups = frame_.outer_rows;
    for (const ExprPtr& value : values) groups *= distinct_values(stream_.context(), *value);
    const SlotSet read = demand_for(values, false).needed;
    if (const auto level = stream_.level_seeing(std::vector(read.begin(), read.end()))) {
      groups = std::min(groups, stream_.rows(*level));
    }
    return stream_.weighted || stream_.flat_rows() > 2 * groups;
  }

  /// Makes the arm's rows distinct. If their numbers matter, that becomes one more value.
  void group(std::vector<ExprPtr>& values) {
    Context& context = stream_.context();
    logical::Aggregate aggregate;
    for (std::size_t i = 0; i < values.size(); ++i) {
      aggregate.keys.push_back({copy_of(merged_[i], context), values[i]});
      values[i] = context.column(aggregate.keys.back().slot);
    }
    if (counts_) {
      aggregate.calls.push_back({.slot = context.add_slot("count(*)", TypeId::Int64)});
      values.push_back(context.column(aggregate.calls.back().slot));
    }
    lower_clauses(stream_, {std::move(aggregate)}, demand_for(values, true));
  }

  void append(std::span<const ExprPtr> values, bool is_first) {
    std::vector<Slot> inputs;
    for (const ExprPtr& value : values) inputs.push_back(lower_value(stream_, value));
    stream_.flatten(with_row_number(stream_, inputs), false);
    std::vector<Slot> outputs = merged_;
    if (const auto row_number = stream_.row_number()) {
      inputs.push_back(*row_number);
      outputs.push_back(*row_number);
    }
    const double rows = stream_.rows(root_level);
    rows_ = operation_.kind == Kind::Otherwise ? std::max(rows_, rows) : rows_ + rows;
    ordered_ |= stream_.ordered;
    stream_.finish(bridge_, make_append(typed(context_, inputs), std::move(outputs), is_first),
                   {.name = operation_.kind == Kind::Otherwise ? "Otherwise" : "Append",
                    .detail = context_.names_of(inputs),
                    .estimated_rows = rows_},
                   rows * 3 * static_cast<double>(inputs.size()));
  }

  void combine() {
    logical::Aggregate aggregate;
    for (std::size_t i = 0; i < operation_.columns.size(); ++i) {
      aggregate.keys.push_back({operation_.columns[i], context_.column(merged_[i])});
    }
    const auto fold = [&](AggregateKind kind, const char* name) {
      const Slot slot = context_.add_slot(name, TypeId::Int64);
      aggregate.calls.push_back(
          {.slot = slot,
           .kind = kind,
           .argument = kind == AggregateKind::CountRows ? nullptr : context_.column(merged_.back())});
      return context_.column(slot);
    };
    ExprPtr copies;
    ExprPtr stays;
    if (operation_.kind == Kind::Intersect) {
      stays = make_call("=", {fold(AggregateKind::CountRows, "arms"), number(operation_.arms.size())});
      if (counts_) copies = fold(AggregateKind::Min, "copies");
    } else if (operation_.kind == Kind::Except && counts_) {
      copies = fold(AggregateKind::Sum, "copies");
      stays = make_call(">", {copies, number(0)});
    } else if (operation_.kind == Kind::Except) {
      stays = make_call("=", {fold(AggregateKind::Max, "last_arm"), number(0)});
    }

    logical::Clauses clauses;
    clauses.emplace_back(std::move(aggregate));
    if (stays) clauses.emplace_back(logical::Filter{stays});
    Demand demand = after_;
    if (copies) demand.needed.insert(copies->index);
    lower_clauses(stream_, clauses, std::move(demand));
    if (!copies || !after_.counts_matter) return;
    stream_.weigh(root_level, 1);
    stream_.emit(root_level, stream_.rows(root_level), [&] {
      return Stage{.name = "Repeat", .detail = copies->name, .plan = make_operator(RepeatSpec{.count = copies->index})};
    });
  }

  Stream& stream_;
  const logical::SetOperation& operation_;
  const Demand& after_;
  Context& before_;   // With the graph on which the arms start.
  Context& context_;  // With the graph of the result.
  Frame& frame_;
  BridgeId bridge_;
  bool groups_;
  bool counts_;                      // Each row of an arm comes once, with its number.
  std::vector<std::size_t> wanted_;  // Among the operation's columns.
  std::vector<Slot> merged_;         // The slots of the bridge: those columns, and perhaps a tally.
  double rows_ = 0;
  bool ordered_ = false;
};

}  // namespace

void lower_set_operation(Stream& stream, const logical::SetOperation& operation, const Demand& after) {
  SetLowering(stream, operation, after).lower();
}

}  // namespace sheaf::planner

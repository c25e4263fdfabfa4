#include "exec/scan_blocks.h"

#include <algorithm>
#include <limits>

#include "exec/node_weights.h"
#include "vector/order.h"

namespace sheaf {
namespace {

using lake::RowRange;
using Kind = BlockCondition::Kind;

/// More values than this are taken as the one range that holds them.
constexpr std::size_t most_points = 32;

lake::ValueRange between(const Value& least, const Value& greatest) {
  return {.lower = IndexRange::Bound{least}, .upper = IndexRange::Bound{greatest}};
}

void merge(std::vector<RowRange>& ranges) {
  std::ranges::sort(ranges, {}, &RowRange::begin);
  std::size_t kept = 0;
  for (const RowRange range : ranges) {
    if (kept != 0 && range.begin <= ranges[kept - 1].end) {
      ranges[kept - 1].end = std::max(ranges[kept - 1].end, range.end);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

}  // namespace

BlockFilter::BlockFilter(const OutsideScanSpec::Source& source, const virt::VirtualGraph& graph,
                         const Execution& execution, const Batch& input, Row row) {
  const LevelInputs inputs(execution, input, root_level);
  for (const BlockCondition& condition : source.conditions) {
    try {
      add(condition, value_at(*Evaluator(*condition.value).evaluate(inputs, Selection::range(row, row + 1)), row));
    } catch (const Error& error) {
      // It is raised again if a row reaches the condition.
      if (!error.gqlstatus().starts_with("22")) throw;
    }
  }
  for (const BlockMembership& membership : source.memberships) {
    add_members(membership, graph.table(TypeId::Node, membership.nodes), execution);
  }
}

void BlockFilter::add(const BlockCondition& condition, const Value& value) {
  if (value.is_null()) return add_values(condition.column, {});
  if (condition.kind == Kind::Equal) return add_values(condition.column, {value});
  if (condition.kind == Kind::In) {
    if (value.type_id() == TypeId::List) add_values(condition.column, value.as<List>());
    return;
  }
  const IndexRange::Bound bound{value, condition.kind == Kind::LessOrEqual || condition.kind == Kind::GreaterOrEqual};
  lake::ValueRange range;
  (condition.kind == Kind::Less || condition.kind == Kind::LessOrEqual ? range.upper : range.lower) = bound;
  choices_.push_back({.column = condition.column, .ranges = {std::move(range)}});
}

void BlockFilter::add_values(ColumnId column, const List& values) {
  std::vector<const Value*> points;
  for (const Value& value : values) {
    if (!value.is_null()) points.push_back(&value);
  }
  Choice choice{.column = column};
  if (points.size() <= most_points) {
    for (const Value* point : points) choice.ranges.push_back(between(*point, *point));
  } else {
    if (std::ranges::any_of(points, [&](const Value* point) { return point->type_id() != points[0]->type_id(); }))
      return;
    const auto [least, greatest] = std::ranges::minmax(
        points, [](const Value* left, const Value* right) { return compare_values(*left, *right) < 0; });
    choice.ranges = {between(*least, *greatest)};
  }
  choices_.push_back(std::move(choice));
}

void BlockFilter::add_members(const BlockMembership& membership, const lake::Table& nodes, const Execution& execution) {
  // Many members cost more to look at than they are likely to spare.
  constexpr std::size_t most_members = std::size_t{1} << 14U;
  Array<ElementId> members;
  execution.bridge<NodeWeights>(membership.weights).visit(membership.nodes, [&](const auto* weights) {
    for (Row row = 0; row < nodes.rows() && members.size() <= most_members; ++row) {
      if (weights[row] != 0) members.push_back(row);
    }
  });
  if (members.size() > most_members) return;
  List values;
  if (const auto count = static_cast<Row>(members.size()); count != 0) {
    const VectorPtr keys =
        nodes.read(membership.node_column, {.ids = members.data(), .selected = Selection::all(count), .size = count});
    for (Row row = 0; row < count; ++row) values.push_back(value_at(*keys, row));
  }
  add_values(membership.column, values);
}

std::vector<RowRange> BlockFilter::apply(const lake::Table& table, RowRange within) const {
  std::vector<RowRange> kept{within};
  for (const Choice& choice : choices_) {
    for (const RowRange rows : std::exchange(kept, {})) {
      for (const lake::ValueRange& range : choice.ranges) {
        kept.append_range(table.rows_that_may_hold(choice.column, range, rows));
      }
    }
    merge(kept);
  }
  return kept;
}

BlockThreshold::BlockThreshold(const OutsideScanSpec::TopK& top_k, const Type& type, Lane& lane)
    : top_k_(top_k),
      type_(type),
      plan_(make_threshold_filter(
          top_k.sort,
          {.input = {.slot = 0, .type = type}, .descending = top_k.descending, .nulls_first = top_k.nulls_first})),
      filter_(plan_->instantiate(lane)) {}

std::optional<Value> BlockThreshold::best_of(const lake::Block& block) const {
  const lake::ValueBounds& bounds = block.bounds;
  if (block.is_all_null() || (top_k_.nulls_first && bounds.nulls != 0U)) return Value();
  if (top_k_.descending && type_.id() == TypeId::Float64 && bounds.may_have_nan) {
    return Value(std::numeric_limits<double>::quiet_NaN());
  }
  const Value& best = top_k_.descending ? bounds.max : bounds.min;
  return best.type_id() == type_.id() && !best.is_null() ? std::optional(best) : std::nullopt;
}

bool BlockThreshold::promises_more(const lake::Block& left, const lake::Block& right) const {
  const std::optional<Value> one = best_of(left);
  const std::optional<Value> other = best_of(right);
  if (!one || !other) return !one && other;
  if (one->is_null() || other->is_null())
    return one->is_null() != other->is_null() && one->is_null() == top_k_.nulls_first;
  return top_k_.descending ? compare_values(*one, *other) > 0 : compare_values(*one, *other) < 0;
}

bool BlockThreshold::admits(const lake::Block& block) {
  const std::optional<Value> best = best_of(block);
  if (!best) return true;
  Batch batch = Batch::of_rows(1, 1);
  batch.columns[0].vector = make_constant(type_, *best, 1);
  filter_->consume(std::move(batch));
  Batch kept;
  filter_->produce(kept);
  return !kept.empty();
}

}  // namespace sheaf

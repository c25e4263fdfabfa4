#include "remote/protocol.h"

#include <algorithm>
#include <ctime>

#include "remote/checks.h"

namespace sheaf::remote {
namespace {

using Term = Condition::Term;

void write_term(Encoder& out, const Term& term) {
  out.number(static_cast<std::uint64_t>(term.kind)).text(term.name).number(term.arguments.size());
  for (const Term& argument : term.arguments) write_term(out, argument);
}

Term read_term(Decoder& in, unsigned depth) {
  require(depth <= deepest_nesting, "a condition is nested too deeply");
  Term term{.kind = static_cast<ExprKind>(in.below(static_cast<std::uint64_t>(ExprKind::Or) + 1)), .name = in.string()};
  for (std::uint32_t left = in.count(); left > 0; --left) term.arguments.push_back(read_term(in, depth + 1));
  return term;
}

}  // namespace

std::chrono::nanoseconds lease_clock() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

RowSet RowSet::of(const ElementRows& rows) {
  const Row count = rows.selected.size();
  if (count == 0) return {};
  if (rows.consecutive) return {.first = row_of(rows.ids[rows.selected[0]]), .count = count};
  RowSet set{.count = count, .list = Buffer::of<Row>(count)};
  rows.selected.for_each([&, next = set.list.as<Row>()](std::size_t at) mutable { *next++ = row_of(rows.ids[at]); });
  return set;
}

RowSet RowSet::read(Decoder& in, Row limit) {
  RowSet set{.count = in.below(no_row)};
  if (in.flag()) {
    set.list = read_rows(in, set.count, limit).buffer;
  } else {
    set.first = in.below(no_row);
    require(std::uint64_t{set.first} + set.count <= limit, "a row lies outside its table");
  }
  return set;
}

void RowSet::write(Encoder& out) const {
  out.number(count).number(list ? 1 : 0);
  list ? out.bytes(list, count * sizeof(Row)) : out.number(first);
}

void write_rows(Encoder& out, Array<Row> rows) {
  const std::size_t bytes = rows.size() * sizeof(Row);
  out.bytes(Buffer::adopt(std::move(rows)), bytes);
}

ReceivedRows read_rows(Decoder& in, std::size_t count, std::uint64_t limit) {
  Buffer buffer = in.bytes(count * sizeof(Row));
  const std::span rows(buffer.as<const Row>(), count);
  Row largest = 0;
  for (const Row row : rows) largest = std::max(largest, row);
  require(count == 0 || largest < limit, "a row lies outside its table");
  return {.buffer = std::move(buffer), .rows = rows};
}

void write_condition(Encoder& out, const Condition& condition, std::span<const VectorPtr> operands) {
  out.number(condition.tables.size());
  for (const TableId table : condition.tables) out.number(table);
  write_term(out, condition.root);
  out.number(operands.size());
  for (const VectorPtr& operand : operands) out.vector(make_slice(operand, 0, 1));
}

BoundCondition read_condition(Decoder& in, TypeId kind, const GraphSchema& schema) {
  Condition condition{.kind = kind};
  const std::size_t tables = kind == TypeId::Node ? schema.nodes.size() : schema.edges.size();
  for (std::uint32_t left = in.count(); left > 0; --left) {
    const TableId table = in.below(tables);
    require(condition.tables.empty() || condition.tables.back() < table, "tables are out of order");
    condition.tables.push_back(table);
  }
  condition.root = read_term(in, 0);
  BoundCondition bound;
  std::vector<Type> types;
  for (std::uint32_t left = in.count(); left > 0; --left) {
    const VectorPtr operand = in.vector();
    require(operand->size == 1, "an operand is not one value");
    types.push_back(operand->type);
    bound.parameters.push_back(value_at(*operand, 0));
  }
  bound.predicate = condition.to_expression(types, schema);
  require(bound.predicate != nullptr, "a condition is not one");
  return bound;
}

void write_range(Encoder& out, const IndexRange& range) {
  out.number(range.equal.size());
  for (const Value& value : range.equal) out.value(value);
  for (const auto* bound : {&range.lower, &range.upper}) {
    out.number(bound->has_value() ? 1 : 0);
    if (*bound) out.value((*bound)->value).number((*bound)->inclusive ? 1 : 0);
  }
}

IndexRange read_range(Decoder& in, std::size_t columns) {
  IndexRange range;
  for (std::uint32_t left = in.below(columns + 1); left > 0; --left) range.equal.push_back(in.value());
  for (auto* bound : {&range.lower, &range.upper}) {
    if (in.flag()) *bound = IndexRange::Bound{.value = in.value(), .inclusive = in.flag()};
  }
  return range;
}

Encoder& write_timeout(Encoder& out, std::chrono::milliseconds timeout) {
  return out.number(std::clamp<std::int64_t>(timeout.count(), 0, UINT32_MAX));
}

std::chrono::milliseconds read_timeout(Decoder& in) {
  return std::chrono::milliseconds(in.below(std::uint64_t{UINT32_MAX} + 1));
}

std::size_t size_of(const Message& message) {
  std::size_t size = message.header.size();
  for (const wire::Buffer& buffer : message.buffers) size += buffer.size;
  return size;
}

std::shared_ptr<const void> charge_for(std::size_t bytes) {
  MemoryBudget* budget = MemoryBudget::current();
  if (budget == nullptr || bytes == 0) return nullptr;
  budget->charge(bytes);
  return {budget, [bytes](MemoryBudget* charged) { charged->refund(bytes); }};
}

}  // namespace sheaf::remote

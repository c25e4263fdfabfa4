#include "virtual/relation.h"

#include <fmt/format.h>

#include <iterator>

#include "expr/evaluator.h"
#include "vector/builder.h"
#include "vector/exact_value.h"

namespace sheaf::virt {
namespace {

/// Keys are often returned too, or are part of another join, so their pages are kept where there is ample room.
VectorPtr read_range(const lake::Table& table, ColumnId column, RowRange range) {
  constexpr std::size_t ample_bytes_per_row = 256;
  const MemoryBudget* budget = MemoryBudget::current();
  if (budget != nullptr && table.rows() > budget->limit() / ample_bytes_per_row) return table.read_once(column, range);
  const ElementId first = range.begin;
  return table.read(
      column, {.ids = &first, .selected = Selection::all(range.size()), .size = range.size(), .consecutive = true});
}

class RowInputs final : public Inputs {
 public:
  RowInputs(const lake::Table& table, const ElementRows& rows) : table_(table), rows_(rows) { size = rows.size; }

  [[nodiscard]] VectorPtr column(Slot slot, const Selection& rows) const override {
    if (rows_.consecutive) return table_.read(slot, rows_);
    return table_.read(slot, {.ids = rows_.ids, .selected = rows, .size = size});
  }

 private:
  const lake::Table& table_;
  const ElementRows& rows_;
};

class RangeInputs final : public Inputs {
 public:
  RangeInputs(const lake::Table& table, RowRange range) : table_(table), range_(range) { size = range.size(); }

  [[nodiscard]] VectorPtr column(Slot slot, const Selection& /*rows*/) const override {
    return read_range(table_, slot, range_);
  }

 private:
  const lake::Table& table_;
  RowRange range_;
};

/// Data frames turn an integer column that has nulls into floats.
VectorPtr whole_numbers(const VectorPtr& floats, const Selection& rows) {
  const VectorPtr flat = flatten(floats, rows);
  const MutableVectorPtr integers = make_flat(TypeId::Int64, floats->size);
  rows.for_each([&](std::size_t row) {
    const double value = flat->data<double>()[row];
    const bool fits = !flat->is_null(row) && value >= -0x1p63 && value < 0x1p63;
    const std::int64_t whole = fits ? static_cast<std::int64_t>(value) : 0;
    integers->data<std::int64_t>()[row] = whole;
    if (!fits || static_cast<double>(whole) != value) integers->set_null(row);
  });
  return integers;
}

void append_fingerprint(std::string& text, const Expr& expr) {
  const auto out = std::back_inserter(text);
  if (expr.kind == ExprKind::Column) {
    fmt::format_to(out, "c{} ", expr.index);
    return;
  }
  const std::string value = expr.value.to_string();
  fmt::format_to(out, "({} {} {} {}:{} {} {}:{} ", static_cast<int>(expr.kind), expr.type.to_string(), expr.index,
                 expr.name.size(), expr.name, static_cast<int>(expr.value.type_id()), value.size(), value);
  for (const ExprPtr& argument : expr.arguments) append_fingerprint(text, *argument);
  if (expr.body) append_fingerprint(text, *expr.body);
  text += ')';
}

}  // namespace

ExprPtr column_of(const lake::Table& table, ColumnId column) {
  const Field& field = table.columns()[column];
  return make_column(column, field.type, field.name);
}

std::vector<RowRange> parts_within(const lake::Table& table, RowRange within) {
  std::vector<RowRange> parts;
  for (const RowRange part : table.parts()) {
    const RowRange cut{std::max(part.begin, within.begin), std::min(part.end, within.end)};
    if (cut.begin < cut.end) parts.push_back(cut);
  }
  return parts;
}

VectorPtr read(const lake::Table& table, const Expr& value, const ElementRows& rows) {
  if (value.kind == ExprKind::Column) return table.read(value.index, rows);
  return Evaluator(value).evaluate(RowInputs(table, rows), rows.selected);
}

VectorPtr read_once(const lake::Table& table, const Expr& value, RowRange range, const Selection& rows) {
  if (value.kind == ExprKind::Column) return read_range(table, value.index, range);
  return Evaluator(value).evaluate(RangeInputs(table, range), rows);
}

Value read_value(const lake::Table& table, const Expr& value, Row row) {
  const ElementId id = row;
  return value_at(*read(table, value, {.ids = &id, .selected = Selection::all(1), .size = 1}), 0);
}

bool may_have_holes(const Relation& relation) { return relation.filter || relation.table->may_have_holes(); }

Selection live_rows(const Relation& relation, const ElementRows& rows) {
  const lake::Table& table = *relation.table;
  Selection live = table.may_have_holes() ? table.without_holes(rows) : rows.selected;
  if (!relation.filter || live.empty()) return live;
  return Evaluator(*relation.filter).select(RowInputs(table, rows), live);
}

Selection live_rows(const Relation& relation, RowRange range) {
  const lake::Table& table = *relation.table;
  Selection live = table.may_have_holes() ? table.live_rows(range) : Selection::all(range.size());
  if (!relation.filter || live.empty()) return live;
  return Evaluator(*relation.filter).select(RangeInputs(table, range), live);
}

VectorPtr as_key(const VectorPtr& values, const Selection& rows, const Type& type) {
  const TypeId given = values->type.id();
  if (given == type.id() && (!type.is_nested() || values->type == type)) return values;
  if (given == TypeId::Float64 && type.id() == TypeId::Int64) return whole_numbers(values, rows);
  VectorBuilder builder(type);
  rows.for_each([&](std::size_t row) {
    const Value value = value_at(*values, static_cast<Row>(row));
    const Value converted = type.id() == TypeId::Null ? Value() : convert_value(value, type).value_or(Value());
    // As in COPY, '007' does not find 7.
    const bool differs =
        value.type_id() == TypeId::String && type.is_integer() && converted.to_string() != value.as<std::string>();
    builder.append_nulls(static_cast<Row>(row) - builder.size());
    builder.append(differs ? Value() : converted);
  });
  builder.append_nulls(values->size - builder.size());
  return builder.finish();
}

std::string fingerprint(const Relation& relation) {
  std::string text = fmt::format("t{} ", relation.table->version());
  if (relation.filter) append_fingerprint(text, *relation.filter);
  return text;
}

std::string fingerprint(std::span<const ExprPtr> values) {
  std::string text = "[";
  for (const ExprPtr& value : values) append_fingerprint(text, *value);
  return text + ']';
}

}  // namespace sheaf::virt

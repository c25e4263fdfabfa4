#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "virtual/model.h"

// Reading expressions and live rows from one table.

namespace sheaf::virt {

using lake::RowRange;

/// A pass over a table works on this many rows at a time.
inline constexpr Row step_rows = 4096;
/// Where fewer than one row in this many is wanted, those alone are joined, and not all of their block.
inline constexpr Row rows_worth_a_block = 8;

template <class Body>
void for_each_step(RowRange rows, Body body) {
  while (rows.size() != 0) {
    const RowRange step{rows.begin, rows.begin + std::min(step_rows, rows.size())};
    body(step);
    rows.begin = step.end;
  }
}

/// The table's parts, cut to `within`.
std::vector<RowRange> parts_within(const lake::Table& table, RowRange within);

/// For some rows, and for a step of a pass over the table. In a range, `rows` count from its start.
VectorPtr read(const lake::Table& table, const Expr& value, const ElementRows& rows);
VectorPtr read_once(const lake::Table& table, const Expr& value, RowRange range, const Selection& rows);
Value read_value(const lake::Table& table, const Expr& value, Row row);

bool may_have_holes(const Relation& relation);
Selection live_rows(const Relation& relation, const ElementRows& rows);
Selection live_rows(const Relation& relation, RowRange range);

/// The selected rows of `values` as they would equal a value of `type`; null where none would.
VectorPtr as_key(const VectorPtr& values, const Selection& rows, const Type& type);

/// Texts that are equal only if the rows, or the values, are.
std::string fingerprint(const Relation& relation);
std::string fingerprint(std::span<const ExprPtr> values);

}  // namespace sheaf::virt

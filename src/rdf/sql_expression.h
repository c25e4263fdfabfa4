#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rdf/sql.h"
#include "rdf/sql_cursor.h"

namespace sheaf::rdf {

/// The columns of a FROM clause, by slot.
struct SqlScope {
  std::vector<std::string> tables;
  std::vector<std::string> names;
  std::vector<ExprPtr> columns;
  std::vector<Slot> hidden;  ///< By USING, from all but qualified names.

  /// The slots of one table, or without one, those that are not hidden.
  [[nodiscard]] std::vector<Slot> slots_of(const std::optional<SqlName>& table) const;
  /// Throws unless exactly one of `slots` has the name.
  [[nodiscard]] ExprPtr find(const SqlName& name, std::span<const Slot> slots) const;
};

/// A string literal takes the type of what it is compared with. Other unlike types are an error.
ExprPtr make_sql_comparison(std::string_view how, ExprPtr left, ExprPtr right);

/// An aggregate comes out as a column whose slot is this plus its place in `aggregates`.
inline constexpr Slot first_aggregate_slot = Slot{1} << 30U;

/// Aggregates are refused if `aggregates` is null.
ExprPtr parse_sql_expression(SqlCursor& cursor, const SqlScope& scope,
                             std::vector<SqlSelect::Aggregate>* aggregates = nullptr);

}  // namespace sheaf::rdf

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/scheduler.h"
#include "collection/group_table.h"

namespace sheaf {

/// The selected rows whose keys can equal something: those with no null and no NaN, at any depth.
Selection joinable_rows(std::span<const VectorPtr> keys, Selection rows);

/// Finds the rows of a join's build side by key. Read-only once made.
class JoinTable {
 public:
  /// The rows of one key are `row_at` the positions from `begin` up to `end`, in their first order.
  struct Matches {
    Row begin;
    Row end;
  };

  /// All `rows` rows of `keys` are joinable. Without keys, every row matches.
  JoinTable(std::span<const VectorPtr> keys, Row rows, const WorkContext& work);

  [[nodiscard]] Row rows() const { return rows_; }
  [[nodiscard]] Row row_at(Row position) const { return order_.empty() ? position : order_[position]; }

  /// Returns the selected rows that match any, and puts their matches in `matches`, by position in that result.
  Selection probe(std::span<const VectorPtr> keys, const Selection& rows, Array<Matches>& matches,
                  GroupTable::Scratch& scratch) const;

 private:
  void order_by_group(const Array<Row>& groups);

  Row rows_;
  std::optional<GroupTable> groups_;
  Array<Row> starts_;  // The first position of each group. Empty if groups are single rows.
  Array<Row> order_;   // Empty if each group's rows were together already.
};

}  // namespace sheaf

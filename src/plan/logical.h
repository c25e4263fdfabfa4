#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/expr.h"
#include "function/aggregate.h"
#include "graph/schema.h"
#include "plan/logical_pattern.h"

/// A query as a language hands it to the planner: typed, with names resolved to slots and labels to tables.
/// It is a sequence of clauses, each turning one working table into the next. The first sees one row with no columns.
namespace sheaf::logical {

struct Filter {
  ExprPtr predicate;
};

struct Let {
  Slot slot = 0;
  ExprPtr value;
};

/// A row for each element of `list`, which has type LIST, ANY or Null.
struct For {
  ExprPtr list;
  Slot element = 0;
  std::optional<Slot> position;
  std::int64_t first_position = 0;  ///< 0 for WITH OFFSET, 1 for WITH ORDINALITY.
};

struct AggregateCall {
  Slot slot = 0;
  AggregateKind kind = AggregateKind::CountRows;
  bool distinct = false;
  ExprPtr argument;  ///< Null for CountRows.
};

/// Only the keys' and calls' slots remain. With no keys there is always one row; with no calls it is DISTINCT.
struct Aggregate {
  std::vector<Let> keys;
  std::vector<AggregateCall> calls;
};

struct SortKey {
  ExprPtr value;
  bool descending = false;
  bool nulls_first = false;
};

struct Sort {
  std::vector<SortKey> keys;
};

/// Each is null, or an INT64 expression that reads no column.
struct Page {
  ExprPtr offset;
  ExprPtr limit;
};

struct Clause;
using Clauses = std::vector<Clause>;

/// Runs `body` for each row. A row for which it gives nothing stays, with nulls in the slots that `body` binds.
struct Optional {
  Clauses body;
};

struct Clause : std::variant<Match, Optional, Filter, Let, For, Aggregate, Sort, Page> {
  using variant::variant;
};

struct SlotInfo {
  std::string name;  ///< For EXPLAIN; empty if anonymous.
  Type type;
};

struct Output {
  std::string name;
  ExprPtr value;  ///< Nodes and edges in it are loaded already; see `make_loaded`.
};

struct InputColumn {
  Slot slot = 0;
  TableSet tables;  ///< Of a node or an edge.
};

/// Rows that come from outside the query, in an order that it keeps.
struct Input {
  std::vector<InputColumn> columns;
  double estimated_rows = 1;
};

struct Query {
  std::optional<Input> input;  ///< What the first clause sees, in place of one row with no columns.
  std::vector<SlotInfo> slots;
  Clauses clauses;
  std::vector<Output> outputs;
  /// The bodies of `ExprKind::Exists`. Like those of Optional, they hold no Aggregate, Sort or Page.
  std::vector<Clauses> subqueries;
};

}  // namespace sheaf::logical

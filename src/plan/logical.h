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

namespace sheaf {
struct Procedure;
}  // namespace sheaf

/// A query as a language hands it to the planner: typed, with names resolved to slots and labels to tables.
/// It is a sequence of clauses, each turning one working table into the next. The first sees one row with no columns.
///
/// The body of an Optional, a Call or a subquery is such a sequence too, and may hold any clause. It starts, for each
/// outer row, from one row. The outer slots that it reads are its constants: no clause of the body removes them.
namespace sheaf::logical {

/// 0 is the graph that a query starts on; the others are `Query::other_graphs`.
using GraphIndex = std::uint32_t;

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

/// Only the keys' and calls' slots, and constants, remain. With no keys there is always one row; with no calls it is
/// DISTINCT.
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

/// Joins each row with the rows that `body` gives for it, and keeps the order of both.
struct Call {
  Clauses body;
  bool optional = false;  ///< As an Optional, a row for which it gives nothing stays.
};

/// Makes a constant. `value` reads only constants.
struct Define {
  Slot slot = 0;
  ExprPtr value;
};

/// Joins each row with the rows that a procedure gives for it.
struct Invoke {
  const Procedure* procedure = nullptr;
  std::vector<ExprPtr> arguments;  ///< One for each parameter, of its type.
  std::vector<Slot> results;       ///< One for each of its columns.
};

/// Runs every arm on the whole working table, and combines their rows. Only `columns`, and constants, remain.
/// Null equals null.
struct SetOperation {
  enum class Kind : std::uint8_t {
    Union,
    Except,
    Intersect,
    Otherwise,  ///< The rows of the first arm that has any.
  };
  struct Arm {
    Clauses body;
    std::vector<ExprPtr> values;  ///< In step with `columns`, and of their types.
  };
  Kind kind = Kind::Union;
  bool all = false;
  std::vector<Arm> arms;
  std::vector<Slot> columns;
  GraphIndex graph = 0;  ///< Whose elements the columns hold. Later clauses read it.
};

/// The later clauses of the same sequence read this graph, and no element of another.
struct Use {
  GraphIndex graph = 0;
};

struct Clause
    : std::variant<Match, Optional, Filter, Let, For, Aggregate, Sort, Page, Call, Define, Invoke, SetOperation, Use> {
  using variant::variant;
};

/// The clauses of an `ExprKind::Exists`, and the value that it makes of their rows.
struct Subquery : Clauses {
  enum class Kind : std::uint8_t {
    Exists,
    Count,
    First,  ///< `result` in the first row, or null.
    List,   ///< `result` in each row, nulls too.
  };
  Kind kind = Kind::Exists;
  Slot result = 0;  ///< Bound by a Let of the body.
};

struct SlotInfo {
  std::string name;  ///< For EXPLAIN; empty if anonymous.
  Type type;
  GraphIndex graph = 0;  ///< Of the elements in it.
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
  std::optional<Input> input;          ///< What the first clause sees, in place of one row with no columns.
  std::vector<InputColumn> constants;  ///< They come from outside the query, as one row.
  /// Needed only until the query is planned.
  std::vector<const GraphSchema*> other_graphs;
  std::vector<SlotInfo> slots;
  Clauses clauses;
  std::vector<Output> outputs;
  std::vector<Subquery> subqueries;
};

}  // namespace sheaf::logical

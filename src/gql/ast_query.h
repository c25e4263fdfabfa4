#pragma once

#include <variant>

#include "gql/ast_pattern.h"

namespace sheaf {
struct Expr;
}  // namespace sheaf

namespace sheaf::gql::ast {

/// `OPTIONAL MATCH ...` has one Match as its body.
struct Optional {
  Clauses body;
};

struct Filter {
  ExprPtr predicate;
};

/// `LET a = 1, b = a` is two of these.
struct Let {
  Name variable;
  ExprPtr value;
};

struct For {
  Name variable;
  ExprPtr list;
  std::optional<Name> position;
  std::int64_t first_position = 0;  ///< 0 for WITH OFFSET, 1 for WITH ORDINALITY.
  /// The rows of `read(...)`, which the session puts here before the clause is bound.
  std::shared_ptr<const sheaf::Expr> table;
};

struct SortKey {
  ExprPtr value;
  bool descending = false;
  bool nulls_first = false;  ///< With the default applied: null sorts as the largest value.
};

struct OrderAndPage {
  std::vector<SortKey> keys;
  ExprPtr offset;  ///< May be null.
  ExprPtr limit;   ///< May be null.
};

struct ReturnItem {
  ExprPtr value;
  Name name;  ///< The alias, or else the variable's name, or else the item's text.
};

/// Clauses may follow it, after NEXT. They see only its columns.
struct Return {
  bool distinct = false;
  bool star = false;  ///< All variables, in the order of their declaration, before `items`.
  std::vector<ReturnItem> items;
  /// Present and empty for `GROUP BY ()`. A Variable here may name an item.
  std::optional<std::vector<ExprPtr>> group_by;
  OrderAndPage order;
};

/// Gives no table. Clauses after it start from one row with no columns.
struct Finish {};

/// A node or an edge of an INSERT.
struct InsertElement {
  std::optional<Name> variable;
  std::vector<std::string> labels;  ///< Sorted.
  std::vector<PropertyTest> properties;
  bool points_left = false;  ///< Of an edge.
  bool undirected = false;   ///< Of an edge.
  Span span;
};

/// Edge i joins nodes i and i + 1.
struct InsertPath {
  std::vector<InsertElement> nodes;
  std::vector<InsertElement> edges;
};

struct Insert {
  /// The word after `INSERT OR`.
  enum class Or : std::uint8_t { Fail, Ignore, Replace, Update };
  Or on_conflict = Or::Fail;
  std::vector<InsertPath> paths;
};

struct SetItem {
  enum class Kind : std::uint8_t {
    Property,        ///< `SET x.name = value`; `REMOVE x.name` sets it to null.
    AllProperties,   ///< `SET x = value`.
    SomeProperties,  ///< `SET x += value`.
    AddLabel,        ///< `SET x:name`.
    RemoveLabel,     ///< `REMOVE x:name`.
  };
  Kind kind = Kind::Property;
  ExprPtr element;  ///< A variable.
  Name name;
  ExprPtr value;
};

/// SET or REMOVE.
struct Set {
  std::vector<SetItem> items;
};

struct Delete {
  bool detach = false;
  std::vector<ExprPtr> items;
};

/// Stands only among the outermost clauses of a Query, and never last.
using Write = std::variant<Insert, Set, Delete>;

struct Clause : std::variant<Match, Optional, Filter, Let, For, OrderAndPage, Return, Finish, Write> {
  using variant::variant;
  Span span;
};

enum class QueryMode : std::uint8_t { Run, Explain, Profile };

/// The last clause is a Return or a Finish.
struct Query {
  Clauses clauses;
  QueryMode mode = QueryMode::Run;
};

}  // namespace sheaf::gql::ast

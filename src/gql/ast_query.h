#pragma once

#include <variant>

#include "gql/ast_catalog.h"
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
  std::optional<Type> type;
};

/// `VALUE x = ...` or `BINDING TABLE t = ...` at the start of a body. RETURN and NEXT do not end such a variable.
struct Define : Let {
  bool is_table = false;
};

/// Ends the latest `count` definitions. The clauses of a query in braces stand among those around it, before this.
struct Undefine {
  std::size_t count = 0;
};

/// Later clauses match in, and write to, this graph, up to the end of the Call or the subquery that it is in.
struct Use {
  GraphExpr graph;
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
  bool star = false;     ///< All variables, in the order of their declaration, before `items`.
  bool of_call = false;  ///< The columns of the NamedCall just before it, and no items.
  std::vector<ReturnItem> items;
  /// Present and empty for `GROUP BY ()`. A Variable here may name an item.
  std::optional<std::vector<ExprPtr>> group_by;
  ExprPtr having;  ///< Of a SELECT; may be null.
  OrderAndPage order;
};

/// `CALL { ... }`, which runs its body for each row.
struct Call {
  bool optional = false;
  std::optional<std::vector<Name>> scope;  ///< The variables that the body sees. Absent: all.
  Clauses body;
};

struct YieldItem {
  Name column;
  Name variable;
};

struct ProcedureDefinition;

/// `CALL name(...) YIELD ...`, or an anonymous block.
struct NamedCall {
  bool optional = false;
  Name procedure;
  std::vector<ExprPtr> arguments;
  std::vector<YieldItem> yields;  ///< Empty: every column, under its own name.
  std::shared_ptr<const ProcedureDefinition> block;
};

/// Each arm gets all the incoming rows and ends in a result. Clauses after it see only its columns.
struct Composite {
  enum class Kind : std::uint8_t { Union, Except, Intersect, Otherwise };
  Kind kind = Kind::Union;
  bool all = false;
  std::vector<Clauses> arms;  ///< Two or more.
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

/// Stands only among the clauses of a Query or of its Calls, and never last.
using Write = std::variant<Insert, Set, Delete>;

struct Clause : std::variant<Match, Optional, Filter, Let, For, OrderAndPage, Return, Finish, Write, Define, Undefine,
                             Use, Call, NamedCall, Composite> {
  using variant::variant;
  Span span;
};

enum class QueryMode : std::uint8_t { Run, Explain, Profile };

/// The last clause is a Return, a Composite or a Finish.
struct Query {
  Clauses clauses;
  QueryMode mode = QueryMode::Run;
};

/// Whether a clause is a Write, or a Call with one at any depth.
bool writes(const Clause& clause);
bool writes(const Clauses& clauses);

}  // namespace sheaf::gql::ast

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/alteration.h"
#include "graph/copy_spec.h"
#include "graph/graph_type.h"
#include "sheaf/value.h"

namespace sheaf {
struct Expr;
}  // namespace sheaf

/// A statement as it was written. The parser bounds its depth, so it is safe to recurse over.
namespace sheaf::gql::ast {

struct Name {
  std::string text;
  Span span;
};

struct LabelExpr {
  /// Wildcard (`%`) is true of an element with at least one label.
  enum class Kind : std::uint8_t { Label, Wildcard, Not, And, Or };
  Kind kind = Kind::Wildcard;
  Name label;
  std::vector<LabelExpr> operands;
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
struct Clause;
using Clauses = std::vector<Clause>;

/// Negated predicates (`IS NOT NULL`, `NOT IN`) are a Call of `not` around the plain one.
enum class ExprKind : std::uint8_t {
  Literal,    ///< `value`.
  Parameter,  ///< `name`.
  Variable,   ///< `name`.
  Property,   ///< `arguments[0].name`, of a node, an edge or a record.
  /// `name` is in lower case: an aggregate (`count(*)` has no arguments, `collect` is `collect_list`), `labels`,
  /// `coalesce`, `nullif`, `same`, `all_different`, or a function or operator as `make_call` in expr/expr.h names it.
  /// `IS UNKNOWN` is `is_unknown` and unary plus is `unary_plus`.
  Call,
  And,  ///< Two or more arguments.
  Or,
  Case,            ///< Condition, result, ..., and the result otherwise. The simple form is rewritten to this one.
  Record,          ///< `fields` and `arguments`, in step.
  Cast,            ///< `arguments[0]` to `type`; a null is an error if `not_null`.
  IsTyped,         ///< `arguments[0]`, `type`, `not_null`.
  IsLabeled,       ///< `arguments[0]`, `labels`.
  IsDirected,      ///< `arguments[0]`.
  IsSource,        ///< The node, then the edge.
  IsDestination,   ///< The node, then the edge.
  PropertyExists,  ///< `arguments[0]`, `name`.
  Exists,          ///< `body`. A bare pattern is one Match.
};

struct Expr {
  ExprKind kind = ExprKind::Literal;
  Span span;
  Name name;
  std::vector<ExprPtr> arguments;
  Value value;
  bool distinct = false;  ///< Of an aggregate.
  bool shared = false;    ///< The operand of a simple CASE, which stands in each of its conditions.
  bool not_null = false;
  Type type;
  std::vector<std::string> fields;
  std::optional<LabelExpr> labels;
  Clauses body;
  std::uint32_t height = 1;  ///< Of the tree below it, `body` included.
};

struct PropertyTest {
  Name name;
  ExprPtr value;
};

/// What stands inside the brackets of a node or an edge.
struct ElementPattern {
  std::optional<Name> variable;
  std::optional<LabelExpr> labels;
  std::vector<PropertyTest> properties;
  ExprPtr where;  ///< May be null.
  Span span;
};

/// The edges that an edge pattern takes: `<~` is left and undirected, `-` is all three.
struct EdgeDirection {
  bool left = false;
  bool undirected = false;
  bool right = false;
};

struct EdgePattern : ElementPattern {
  EdgeDirection direction;
};

enum class PathMode : std::uint8_t { Walk, Trail, Simple, Acyclic };

/// A whole path pattern, or a part of it in parentheses. It covers the steps from `first` to `last`, both included.
struct SubPath {
  std::size_t first = 0;
  std::size_t last = 0;
  PathMode mode = PathMode::Walk;
  ExprPtr where;  ///< May be null.
};

/// A path pattern with its parentheses flattened out. Edge i joins steps i and i + 1.
struct PathPattern {
  /// A step is one node, which must fit all of its patterns: none in `-[]->-[]->`, two in `(a)(b)`.
  std::vector<std::vector<ElementPattern>> steps;
  std::vector<EdgePattern> edges;
  std::vector<SubPath> sub_paths;  ///< Inner ones first; only those with a mode or a WHERE.
};

struct Match {
  bool different_edges = false;
  std::vector<PathPattern> paths;
  ExprPtr where;  ///< May be null.
};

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

struct CopyFrom {
  CopySpec spec;
  ExprPtr location;
  ExprPtr options;  ///< May be null.
  ExprPtr rejects;  ///< May be null.
};

/// `EXPORT DATABASE` or `IMPORT DATABASE`.
struct TransferDatabase {
  bool imports = false;
  ExprPtr folder;
};

struct CopyTo {
  Query query;
  ExprPtr path;
  ExprPtr options;  ///< May be null.
};

enum class IfExists : std::uint8_t { Fail, Keep, Replace };

struct OpenGraph {};

struct CreateGraph {
  Name name;
  IfExists if_exists = IfExists::Fail;
  std::variant<OpenGraph, GraphType, Name> type;  ///< A Name is that of a graph type.
};

struct CreateGraphType {
  Name name;
  IfExists if_exists = IfExists::Fail;
  GraphType type;
};

struct DropGraph {
  Name name;
  bool if_exists = false;
};

struct DropGraphType {
  Name name;
  bool if_exists = false;
};

/// ALTER, CREATE INDEX or DROP INDEX. It has either `new_name` or `steps`.
struct Alter {
  std::optional<Name> name;  ///< Absent: the current graph.
  bool is_type = false;      ///< `name` is a graph type's.
  std::optional<Name> new_name;
  std::vector<alter::Step> steps;
};

struct SessionSetGraph {
  std::optional<Name> name;   ///< Absent: the home graph.
  bool keep_current = false;  ///< `SESSION SET GRAPH CURRENT_GRAPH`, which changes nothing.
};

struct SessionSetOption {
  Name name;  ///< In lower case.
  Value value;
};

struct Show {
  enum class What : std::uint8_t { Graphs, GraphTypes, Tables, Indexes, Functions, Options };
  What what = What::Tables;
};

/// `DESCRIBE`, `DESCRIBE GRAPH [g]` or `DESCRIBE label`.
struct Describe {
  std::optional<Name> graph;  ///< Absent: the current graph.
  std::optional<Name> label;  ///< Absent: all tables.
};

struct StartTransaction {
  enum class Mode : std::uint8_t { Unstated, ReadOnly, ReadWrite };
  Mode mode = Mode::Unstated;
};

struct EndTransaction {
  bool commit = false;
};

struct Checkpoint {};

/// `USE g`.
struct Use {
  std::optional<Name> graph;  ///< Absent: the home graph.
};

struct Statement {
  std::variant<Query, CopyFrom, CopyTo, TransferDatabase, CreateGraph, CreateGraphType, DropGraph, DropGraphType,
               SessionSetGraph, SessionSetOption, Show, Describe, StartTransaction, EndTransaction, Checkpoint, Alter>
      body;
  std::optional<Use> use;  ///< Absent: the session's graph.
  Span span;
};

}  // namespace sheaf::gql::ast

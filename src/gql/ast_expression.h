#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sheaf/value.h"

/// A statement as it was written. The parser bounds its depth, so it is safe to recurse over.
namespace sheaf::gql::ast {

struct Name {
  std::string text;
  Span span;
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct LabelExpr {
  /// Wildcard (`%`) is true of an element with at least one label.
  enum class Kind : std::uint8_t { Label, Wildcard, Not, And, Or };
  Kind kind = Kind::Wildcard;
  Name label;
  std::vector<LabelExpr> operands;
  ExprPtr value;  ///< Of a Label that is written `$(value)`, in place of `label`.
};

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
  /// `IS UNKNOWN` is `is_unknown` and unary plus is `unary_plus`. `@g` and `x.@g` are `@`, with `g` in `fields`. The
  /// method call `x.m(...)` is `.m`, with `x` as its first argument.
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
  Subquery,        ///< `body`; `name` is `value`, `count` or `collect`.
  /// `fields` are its variables and `arguments[0]` is its body. It stands only as an argument of a Call, which is what
  /// comprehensions, quantifiers over lists and `reduce` are rewritten to.
  Lambda,
  Let,  ///< `arguments[1]`, in which `name` stands for `arguments[0]`.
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

}  // namespace sheaf::gql::ast

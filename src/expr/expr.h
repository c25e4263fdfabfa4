#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "function/kernel.h"
#include "sheaf/value.h"

namespace sheaf {

/// A column of the working table. A query numbers its slots once, and assigns each only once.
using Slot = std::uint32_t;

enum class ExprKind : std::uint8_t {
  Constant,   ///< `value`.
  Parameter,  ///< Parameter number `index`.
  Column,     ///< Slot `index`.
  Call,       ///< `kernel` over `arguments`; `name` is the function's, or an operator's symbol.
  Property,   ///< A call that reads property `name` of the node or edge `arguments[0]`.
  And,        ///< Two or more arguments. Each sees only the rows that those before it left undecided.
  Or,
  Case,      ///< Condition, result, condition, result, ..., and the result otherwise.
  Coalesce,  ///< Each argument sees only the rows for which those before it were null.
  Exists,    ///< Subquery number `index`; `arguments` are the columns that it reads. The planner replaces it.
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

/// A typed, immutable expression.
struct Expr {
  ExprKind kind = ExprKind::Constant;
  Type type;
  std::vector<ExprPtr> arguments;
  std::string name;
  std::uint32_t index = 0;
  Value value;
  KernelPtr kernel;
  std::optional<Span> span;  ///< Where its errors point.
  /// Of a call that runs a lambda, for printing and comparing. It is closed: its columns are the lambda's variables and
  /// the call's arguments, not slots. See expr/lambda.h.
  ExprPtr body;
};

// The makers check types, throwing an Error at `span`, and add the conversions that a call needs. They fold constants,
// unless that raises an error, which then waits for a row to reach it. A fault that only an ANY value can show is found
// at run time.

ExprPtr make_literal(Value value);
ExprPtr make_null(Type type);
ExprPtr make_parameter(std::uint32_t index, Type type, std::string name);
ExprPtr make_column(Slot slot, Type type, std::string name);

/// `name` is a function's lower-case name, or one of these:
///   `=` `<>` `<` `<=` `>` `>=` `+` `-` `*` `/` `%` `||` `negate` `not` `xor`
///   `is_null` `is_true` `is_false`   never null
///   `in` (value, list)      `list` (elements...)      `element` (list, index from 0)
/// `=` and `<>` keep arguments of one type as they are, so the planner can recognize keys and joins.
ExprPtr make_call(std::string_view name, std::vector<ExprPtr> arguments, std::optional<Span> span = std::nullopt);
/// A call of a kernel from outside the registry.
ExprPtr make_kernel_call(ExprKind kind, std::string name, Type type, KernelPtr kernel, std::vector<ExprPtr> arguments,
                         std::optional<Span> span = std::nullopt);
ExprPtr make_cast(ExprPtr value, const Type& type, std::optional<Span> span = std::nullopt);
/// `IS TYPED`; true for null.
ExprPtr make_is_typed(ExprPtr value, const Type& type, std::optional<Span> span = std::nullopt);
ExprPtr make_record(std::vector<std::string> names, std::vector<ExprPtr> values,
                    std::optional<Span> span = std::nullopt);
/// A field of a record, or of an ANY value that holds one. A missing field is null.
ExprPtr make_field(ExprPtr record, std::string name, std::optional<Span> span = std::nullopt);
/// `kind` is And, Or, Case or Coalesce. And and Or absorb arguments of their own kind, and take one argument too.
ExprPtr make_form(ExprKind kind, std::vector<ExprPtr> arguments, std::optional<Span> span = std::nullopt);
/// `value` as a BOOL, or an error if it cannot be one.
ExprPtr make_condition(ExprPtr value, std::optional<Span> span = std::nullopt);

/// Calls `visit` on the expression and everything below it.
void walk(const Expr& expr, const std::function<void(const Expr&)>& visit);
/// From the top down, puts what `replace` returns, which must have the same type, in place of a subexpression; where it
/// returns null, goes on into the arguments.
ExprPtr rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace);
/// Sorted, without repeats.
std::vector<Slot> slots_read(const Expr& expr);
bool is_deterministic(const Expr& expr);
bool is_fallible(const Expr& expr);
/// Whether both always give the same value, judged by their shape.
bool same_expr(const Expr& left, const Expr& right);
/// GQL-like text for EXPLAIN.
std::string to_string(const Expr& expr);

}  // namespace sheaf

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "expr/lambda.h"
#include "gql/query_binder.h"

// The parts of a QueryBinder that bind calls. They have no state of their own.

namespace sheaf::gql {

/// Makes an expression of one that it may read several times.
using UseValue = std::function<ExprPtr(const ExprPtr&)>;

/// Throws unless `holds`. `wanted` tells what the function takes.
void require_arguments(const ast::Expr& call, bool holds, std::string_view wanted);
/// A part of the syntax tree that the binder makes up, at the place of `original`.
std::shared_ptr<ast::Expr> derive_node(const ast::Expr& original, ast::ExprKind kind, std::string_view name,
                                       std::vector<ast::ExprPtr> arguments);

/// Expressions that have variables of their own.
class LambdaBinder {
 public:
  explicit LambdaBinder(QueryBinder& binder) : binder_(binder) {}

  /// Null if the function takes no lambda.
  ExprPtr bind_call(const ast::Expr& call);
  ExprPtr bind_let(const ast::Expr& let);
  /// `value` is evaluated once, however often `use` reads it.
  ExprPtr share(const ExprPtr& value, Span span, const UseValue& use);
  /// `body` gets the variable for the elements of `list`, which may be an ANY or a bare NULL.
  ExprPtr over_elements(ListForm form, const ExprPtr& list, Span span, const UseValue& body);
  /// The list of what `body` gives for each element of the group variable, whose name then stands for that element.
  ExprPtr over_group(const Variable& group, const ast::Expr& body);

 private:
  ExprPtr bind_list_form(ListForm form, const ast::Expr& call);
  ExprPtr bind_through_query(ListForm form, const ast::Expr& call, const ExprPtr& list);
  ExprPtr bind_reduce(const ast::Expr& call);
  ExprPtr bind_fold(const ExprPtr& list, ExprPtr initial, const ast::Expr& lambda, Span span);
  ExprPtr element_variable(const std::string& name, const Expr& list, Span span);
  Lambda bind_body(const ast::Expr& body, std::vector<ExprPtr> variables, bool is_condition);

  QueryBinder& binder_;
};

/// Aggregates, whether they go down the rows or along a group variable.
class AggregateBinder {
 public:
  explicit AggregateBinder(QueryBinder& binder) : binder_(binder) {}
  ExprPtr bind(const ast::Expr& call);

 private:
  ExprPtr bind_horizontal(const ast::Expr& basic, const std::vector<Variable>& groups);

  QueryBinder& binder_;
};

/// Functions that need the graph's schema, or that stand for other expressions.
class CallBinder {
 public:
  explicit CallBinder(QueryBinder& binder) : binder_(binder) {}

  /// Null if the function is not one of those.
  ExprPtr bind(const ast::Expr& call);
  ExprPtr bind_cast(const ast::Expr& cast);
  /// Applies `of_element` to a node or an edge, in an ANY too. Other values go to `otherwise`, or are an error.
  ExprPtr for_element(const ExprPtr& value, Span span, const UseValue& of_element, const UseValue& otherwise = nullptr);
  ExprPtr has_labels(const ExprPtr& element, const ast::LabelExpr& labels, Span span);
  /// Whether a node or an edge has the labels and the properties that `type` names. True for null.
  ExprPtr fits_reference_type(const ExprPtr& element, const Type& type, Span span);

 private:
  ExprPtr bind_of_graph(const ast::Expr& call);
  ExprPtr bind_subscript(const ast::Expr& call);
  ExprPtr bind_path(const ast::Expr& call);
  ExprPtr bind_shorthand(const ast::Expr& call);
  ExprPtr bind_overlap(const ast::Expr& call);
  ExprPtr contents(const ExprPtr& element, bool names_only, Span span);

  QueryBinder& binder_;
};

}  // namespace sheaf::gql

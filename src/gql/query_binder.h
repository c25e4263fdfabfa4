#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gql/ast.h"
#include "gql/binder.h"
#include "gql/stages.h"
#include "plan/logical.h"

namespace sheaf::gql {

struct Variable {
  std::string name;
  ExprPtr value;  ///< A column, except for the aliases that ORDER BY sees and for some that are fixed.
  /// Declared under a quantifier, so a list with an element for each repetition. An aggregate over it stays in its row.
  bool is_group = false;
  /// A definition, or from outside the body in hand. It is the same in all rows, and RETURN does not end it.
  bool is_fixed = false;
};

/// In the order of declaration. A later variable hides an earlier one of the same name.
using Scope = std::vector<Variable>;

class Composer;
class Grouping;

bool holds_element(const Type& type);
/// Throws if the clause writes.
void refuse_write(const ast::Clause& clause, std::string_view place);

/// What the body of a procedure adds to expressions.
class Dialect {
 public:
  /// Null if the expression is one of plain GQL.
  virtual ExprPtr bind(const ast::Expr& expr) = 0;
  /// The value of an expression that must be the same throughout a call.
  virtual Value fixed_value(const ExprPtr& expr, Span span) = 0;

 protected:
  ~Dialect() = default;
};

/// What passes from one QueryBinder to another where a query turns to another graph.
struct BinderState {
  logical::Query query_;
  std::vector<TableSet> tables_;  ///< By slot, as far as the clauses so far have narrowed them.
  Scope scope_;
  Grouping* grouping_ = nullptr;  ///< Takes the aggregates; null where none may stand.
  std::size_t terms_ = 0;
  bool after_delete_ = false;     ///< A variable may hold an element that the statement has deleted.
  std::set<Slot> existing_;       ///< The slots that cannot.
  Dialect* dialect_ = nullptr;    ///< Null outside a procedure.
  Composer* composer_ = nullptr;  ///< Null outside a query.
};

/// Turns the clauses and expressions that read one graph into those of a logical query.
class QueryBinder : private BinderState {
 public:
  QueryBinder(const GraphSchema& schema, std::span<const ParameterInfo> parameters, logical::GraphIndex graph = 0)
      : schema_(schema), parameters_(parameters), graph_(graph) {}

  /// Whether a later stage may use the variable.
  using IsNeeded = std::function<bool(std::string_view)>;

  /// An expression that sees parameters, and definitions that are as constant, but no other variables.
  ExprPtr bind_standalone(const ast::Expr& expr);
  [[nodiscard]] std::uint32_t parameter_index(const ast::Name& name) const;

 private:
  friend class AggregateBinder;
  friend class CallBinder;
  friend class Composer;
  friend class Fragment;
  friend class Grouping;
  friend class LambdaBinder;
  friend class MatchBinder;
  friend class PathBinder;
  friend class ReturnBinder;
  friend class WriteBinder;

  // query_binder.cpp: slots, variables and clauses.
  ExprPtr new_column(std::string name, const Type& type, Span span, std::optional<TableSet> tables = std::nullopt);
  /// A new slot for what `value` gives.
  ExprPtr new_column_for(std::string name, const Expr& value, Span span);
  /// `value` as a column, by way of a Let unless it is one already.
  ExprPtr materialize(const std::string& name, const ExprPtr& value, Span span, logical::Clauses& out);
  /// The same for a variable of the working table, whose column must not be that of a fixed one.
  ExprPtr row_column(const std::string& name, const ExprPtr& value, Span span, logical::Clauses& out);
  /// The tables that a node or an edge, or each one in a list of them, can be in.
  [[nodiscard]] TableSet tables_of(const Expr& element) const;
  [[nodiscard]] const Variable* find_variable(std::string_view name) const;
  void require_new(const ast::Name& name) const;
  void declare(const ast::Name& name, ExprPtr value);
  /// One that leaves the graph and the other variables as they are. The Composer binds the rest.
  void bind_clause(const ast::Clause& clause, logical::Clauses& out);
  void bind_optional(const ast::Optional& optional, Span span, logical::Clauses& out);
  void bind_for(const ast::For& loop, logical::Clauses& out);
  std::vector<logical::SortKey> bind_sort_keys(const ast::OrderAndPage& order);
  void add_order_and_page(std::vector<logical::SortKey> keys, const ast::OrderAndPage& order, logical::Clauses& out);
  ExprPtr bind_row_count(const ast::ExprPtr& count, std::string_view keyword);
  /// An Exists or a Subquery.
  ExprPtr bind_subquery(const ast::Expr& subquery);

  // bind_match.cpp
  void bind_match(const ast::Match& match, logical::Clauses& out);

  // bind_labels.cpp
  /// The value of a `$(...)` or a DIRECTION, which plans depend on.
  Value fixed_value(const ast::Expr& expr);
  /// With the values of its `$(...)` written in.
  ast::LabelExpr spelled_out(const ast::LabelExpr& labels);
  ast::EdgeDirection direction_of(const ast::PathTerm& edge);
  /// The tables in which an element may have the labels.
  TableSet tables_with(const ast::LabelExpr& written, TypeId kind);
  /// Null if the element's table decides, as it does unless labels have been set or removed.
  ExprPtr label_test_by_row(const ExprPtr& element, const ast::LabelExpr& written);

  // bind_return.cpp
  /// Gives the result's columns, still as expressions.
  Scope bind_return(const ast::Return& result, Span span, logical::Clauses& out);
  ExprPtr bind_aggregate(const ast::Expr& call);

  // bind_write.cpp
  Stage bind_write(const ast::Write& write, Span span, const IsNeeded& is_needed);
  [[nodiscard]] Carried carried(const Variable& variable) const;
  [[nodiscard]] bool may_be_deleted(const Expr& value) const;
  /// `value`, for reading the elements in it: it fails for one that the statement has deleted.
  [[nodiscard]] ExprPtr readable(ExprPtr value, Span span) const;

  // bind_expression.cpp
  ExprPtr bind_value(const ast::Expr& expr);
  ExprPtr bind_condition(const ast::Expr& expr);
  ExprPtr bind_by_kind(const ast::Expr& expr);
  std::vector<ExprPtr> bind_arguments(const ast::Expr& expr);
  ExprPtr bind_element(const ast::Expr& expr, std::optional<TypeId> kind = std::nullopt);
  ExprPtr bind_variable(const ast::Name& name);
  [[nodiscard]] ExprPtr bind_parameter(const ast::Name& name) const;
  [[nodiscard]] ExprPtr bind_property(ExprPtr owner, const ast::Name& name, Span span) const;
  void check_property_is_declared(const Expr& element, const ast::Name& name) const;
  ExprPtr bind_form(const ast::Expr& expr);
  ExprPtr bind_call(const ast::Expr& call);
  ExprPtr bind_unary(const ast::Expr& call);
  ExprPtr bind_nullif(const ast::Expr& call);
  ExprPtr bind_identity_test(const ast::Expr& call);
  ExprPtr bind_element_test(const ast::Expr& test);
  ExprPtr bind_type_test(const ast::Expr& test);

  const GraphSchema& schema_;
  std::span<const ParameterInfo> parameters_;
  logical::GraphIndex graph_;
};

}  // namespace sheaf::gql

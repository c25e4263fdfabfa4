#pragma once

#include <optional>
#include <span>
#include <string>

#include "gql/composer.h"

namespace sheaf::gql {

/// Binds the GQL within one statement of a procedure. It has slots of its own.
class Fragment {
 public:
  Fragment(GraphSource& graphs, std::span<const ParameterInfo> parameters, Scope variables, Dialect& dialect)
      : composer_(graphs, parameters, start_) {
    scope() = std::move(variables);
    binder().dialect_ = &dialect;
  }

  /// Gives the columns of their result, if they have one. The variables that they declare stay in scope.
  std::optional<Scope> add_clauses(const ast::Clauses& written) {
    return composer_.bind_sequence(written, written.size(), clauses);
  }
  ExprPtr value(const ast::Expr& expr) { return binder().bind_value(expr); }
  ExprPtr condition(const ast::Expr& expr) { return binder().bind_condition(expr); }
  Value fixed_value(const ast::Expr& expr) { return binder().fixed_value(expr); }
  ExprPtr new_column(const ast::Name& name, const Type& type) {
    return binder().new_column(name.text, type, name.span);
  }

  Scope& scope() { return binder().scope_; }
  const Variable* find(std::string_view name) { return binder().find_variable(name); }
  /// Throws if there is none.
  ExprPtr variable(const ast::Name& name) { return binder().bind_variable(name); }
  /// Its slots and subqueries.
  logical::Query& query() { return binder().query_; }

  logical::Clauses clauses;

 private:
  QueryBinder& binder() { return composer_.binder(); }

  Handover start_;
  Composer composer_;
};

}  // namespace sheaf::gql

#pragma once

#include <functional>
#include <map>
#include <span>

#include "sparql/operators.h"
#include "sparql/translate.h"

namespace sheaf::sparql {

/// Solutions in the making: the clauses that give the rows, and what the variables stand for in them.
struct Solutions {
  Scope scope;
  logical::Clauses clauses;

  /// The start of a body that runs for each of these rows.
  [[nodiscard]] Solutions nested() const { return {.scope = scope}; }
  [[nodiscard]] Binding binding(std::string_view variable) const {
    const auto found = scope.find(variable);
    return found == scope.end() ? unbound() : found->second;
  }
  void filter(ExprPtr test) {
    if (test && (test->kind != ExprKind::Constant || test->value != Value(true)))
      clauses.emplace_back(logical::Filter{std::move(test)});
  }
};

/// Turns the algebra into clauses. A pattern is not evaluated apart and then joined: it extends the rows so far, so
/// that what they bind restricts it. Where SPARQL's scoping could tell the difference, the variable is hidden from the
/// pattern and joined afterwards.
class Translator {
 public:
  Translator(const ast::Query& source, Unfolder& unfolder, logical::Query& query, const TranslateOptions& options)
      : source_(source), unfolder_(unfolder), query_(query), options_(options) {}

  void run();

 private:
  class Grouping;
  using Elements = std::span<const ast::Element>;

  // translate.cpp: the forms of query, and solution modifiers.
  ExprPtr new_column(std::string name, const Type& type);
  /// Evaluates it once for each row.
  ExprPtr let(std::string name, ExprPtr value, Solutions& rows);
  /// A row for each element of the list.
  ExprPtr for_each(std::string name, ExprPtr list, Solutions& rows);
  void select(const ast::Select& select, Solutions& rows);
  void sort(const ast::Select& select, Solutions& rows);
  void keep_distinct(std::span<const std::string> variables, std::span<const ast::OrderKey> order, Solutions& rows);
  void construct(Solutions& rows);
  Solutions describe(Solutions selected);
  void output(std::span<const std::string> variables, const Solutions& rows);

  // translate_aggregate.cpp
  void group(const ast::Select& select, Solutions& rows);
  /// Adds what tells the terms apart to the keys, and returns the binding after the aggregate.
  Binding add_key(const std::string& name, const Binding& binding, const rdf::Shape& identified,
                  logical::Aggregate& aggregate);
  /// An aggregate without keys would give a row even for none.
  void require_key(logical::Aggregate& aggregate);

  // translate_pattern.cpp
  enum class Filters : bool { Inside, AfterJoin };
  void join(const ast::Group& group, Solutions& rows, Filters filters = Filters::Inside);
  void join_in_any_order(Elements elements, Solutions& rows);
  void join(const ast::Element& element, Solutions& rows);
  /// Makes the variable, which may be bound already, agree with `other`.
  void join(const std::string& variable, Binding other, Solutions& rows);
  void join(const ast::Values& values, Solutions& rows);
  void join(const ast::Select& subquery, Solutions& rows);
  void join_apart(Solutions other, std::span<const std::string> variables, Solutions& rows);
  void join_graph(const ast::Element& element, Solutions& rows);
  void require_graph(Solutions& rows);
  /// Each arm started as `rows.nested()`.
  void unite(std::vector<Solutions> arms, Solutions& rows);
  void left_join(const ast::Group& group, Solutions& rows);
  void subtract(const ast::Group& group, Solutions& rows);
  ExprPtr exists(const Solutions& rows, const std::function<void(Solutions&)>& build);

  // translate_path.cpp
  void join_closure(const ast::Element& element, Solutions& rows);

  // translate_expression.cpp
  Binding evaluate(const ast::Expression& expression, Solutions& rows);
  /// The same, small enough to be read many times, and with the same value each time.
  Binding settle(const ast::Expression& expression, Solutions& rows);
  ExprPtr settle(ExprPtr value, Solutions& rows);
  ExprPtr test(const ast::Expression& expression, Solutions& rows, Truth truth);
  ExprPtr logical_value(const ast::Expression& expression, Solutions& rows, Truth truth);
  void filter(std::span<const ast::Expression> conditions, Solutions& rows);
  ExprPtr solution_label(Solutions& rows);

  const ast::Query& source_;
  Unfolder& unfolder_;
  logical::Query& query_;
  const TranslateOptions& options_;

  ActiveGraph graph_;
  bool graph_is_matched_ = true;  // The rows are those of an active graph that exists.
  ast::Names substituted_;        // By an EXISTS around, which no scope hides.
  Scope constants_;               // What a subquery takes from outside: the variable of its graph.
  ExprPtr solution_label_;        // Of the expressions in hand.
  std::map<const ast::Expression*, Binding> aggregates_;
};

}  // namespace sheaf::sparql

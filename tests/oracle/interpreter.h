#pragma once

#include <map>
#include <set>
#include <string>

#include "gql/ast.h"
#include "oracle/evaluator.h"

// What the parts of the reference evaluator share: evaluator.cpp runs clauses, expressions.cpp computes values, and
// patterns.cpp matches graph patterns.

namespace sheaf::oracle {

namespace ast = gql::ast;

/// Variables and their values, in the order of their declaration. Of two with one name, the first counts.
using Row = Record;
using Table = std::vector<Row>;

/// The state of one run of a query.
struct Interpreter {
  const Graph* graph;
  const Record* parameters;
  const Routes* routes;
  std::size_t steps_left;

  std::vector<List> touching;  ///< The edges at each node; a self-loop is there once.
  Row outer;                   ///< ISO's working record: what a subquery or a CALL sees of the query around it.
  Row definitions;
  std::set<std::string> group_variables;  ///< Of every MATCH so far.
  bool failed = false;

  void spend(std::size_t steps = 1);
  /// Null if there is no such variable.
  [[nodiscard]] const Value* find(const Row& row, std::string_view name) const;

  Table run(const ast::Clauses& clauses, Table table);
  /// Runs `body` on a table of one empty row, with the variables of `row` in sight.
  Table run_nested(const ast::Clauses& body, const Row& row);
  Table match(const ast::Match& pattern, const Table& input);

  /// Vertical aggregates in `expr` range over `group`.
  Value value(const ast::Expr& expr, const Row& row, const Table* group = nullptr);
  /// No condition is a true one.
  bool holds(const ast::ExprPtr& condition, const Row& row, const Table* group = nullptr);
  [[nodiscard]] bool has_vertical_aggregate(const ast::Expr& expr) const;
};

bool has_labels(const Element& element, const ast::LabelExpr& test);

/// The variables that a term declares, each with whether a quantifier in the term makes it a group variable.
using Declarations = std::vector<std::pair<std::string, bool>>;
Declarations declarations(const ast::PathTerm& term);

}  // namespace sheaf::oracle

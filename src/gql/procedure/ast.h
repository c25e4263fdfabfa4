#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gql/ast.h"
#include "procedure/kernel/aggregator_type.h"

// A procedure as it was written.

namespace sheaf::gql::ast {

struct Declaration {
  enum class Kind : std::uint8_t { Scalar, Global, PerNode, Set, Table };
  Kind kind = Kind::Scalar;
  Name name;
  std::optional<Type> type;  ///< Of a scalar, if written; for a table, the record of its columns.
  procedure::AggregatorType aggregator;
  ExprPtr value;  ///< May be null.
};

struct BodyStatement;

struct Body {
  std::vector<Declaration> declarations;
  std::vector<BodyStatement> statements;
};

struct Assignment {
  enum class Kind : std::uint8_t { Assign, Combine, Add, Clear };  ///< `=`, `+=`, `|=` and `.clear()`.
  Kind kind = Kind::Assign;
  ExprPtr target;  ///< A variable or an aggregator.
  ExprPtr value;   ///< Null for Clear.
};

struct If {
  std::vector<ExprPtr> conditions;
  std::vector<Body> bodies;  ///< One more than the conditions if there is an ELSE.
};

struct While {
  ExprPtr condition;
  Body body;
};

struct Jump {
  bool breaks = false;
  bool returns = false;  ///< A RETURN without items.
};

struct Export {
  std::vector<ExprPtr> values;
  Name table;
};

struct Log {
  std::string level;  ///< As `Cancellation::log` names it.
  std::vector<ExprPtr> values;
};

struct PerNode {
  Name node;
  Body body;
};

struct MatchCompute {
  Clauses clauses;  ///< The last is a Finish.
  Body per_path;
  std::vector<PerNode> per_node;
  std::vector<BodyStatement> finally;  ///< Assignments.
};

/// Clauses that end in a result, or that run for the procedures that they call.
struct BodyQuery {
  Clauses clauses;
  bool returns = false;
};

struct BodyStatement : std::variant<Assignment, If, While, Jump, Export, Log, MatchCompute, BodyQuery> {
  using variant::variant;
  Span span;
};

struct ProcedureParameter {
  Name name;
  Type type;  ///< For OPTIONS, the record of its keys.
  /// The default. For OPTIONS, a record with that of each key.
  std::optional<Value> otherwise;
  bool is_options = false;
};

struct ProcedureDefinition {
  Name name;  ///< In lower case; empty for an anonymous block.
  std::vector<ProcedureParameter> parameters;
  std::vector<Field> results;
  Body body;
  std::string source;
  std::size_t offset = 0;  ///< Of `source`, in the text that the spans lie in.
};

}  // namespace sheaf::gql::ast

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "exec/profile.h"
#include "plan/logical.h"
#include "procedure/kernel/step.h"

// A procedure's body, bound to one graph. Its expressions read variables through procedure/kernel/reads.h.

namespace sheaf::procedure {

using TableNumber = std::uint32_t;

/// A set or a table that an expression reads as a list.
struct ListRead {
  bool is_set = false;
  std::uint32_t variable = 0;
  std::shared_ptr<VectorPtr> list;  ///< One row, which the interpreter puts here for as long as it is needed.
  ExprPtr expr;
};
/// Adds to `reads` what the expression needs.
ExprPtr make_list_read(bool is_set, std::uint32_t variable, const Type& element, std::string name,
                       std::vector<ListRead>& reads);

/// Something that the interpreter prepares once in a run.
struct Work {
  std::size_t number = 0;  ///< Below `Program::work_count`.
  ExprPtr value;           ///< One value that reads no column, unless there is a `query`.
  std::optional<logical::Query> query;
  std::vector<ListRead> lists;
  std::shared_ptr<VectorPtr> input;  ///< The one of `lists` whose elements are the query's input, if it has one.
};

struct Statement;
using Statements = std::vector<Statement>;

struct SetScalar {
  ScalarId scalar = 0;
  Work value;
};

struct Declare {
  AggregatorId aggregator = 0;
  AggregatorType type;
  bool per_node = false;
  std::optional<Work> start;
};

struct Update {
  Action action = Action::Combine;
  AggregatorId aggregator = 0;
  std::optional<Work> node;
  std::optional<Work> operand;
};

/// With neither `other` nor `nodes`, which is a node or a list of them, it empties the set.
struct ChangeSet {
  SetId set = 0;
  bool adds = false;
  std::optional<SetId> other;
  std::optional<Work> nodes;
};

struct ClearTable {
  TableNumber table = 0;
};

struct ExportRow {
  TableNumber table = 0;
  std::vector<Work> values;
};

struct LogLine {
  std::string level;
  std::vector<Work> values;
};

struct Choice {
  std::vector<Work> conditions;
  std::vector<Statements> bodies;  ///< One more is the ELSE.
};

struct Loop {
  Work condition;
  Statements body;
  std::vector<Work> progress;  ///< A counter and its bound, if the condition has them.
};

struct Jump {
  bool breaks = false;
  bool returns = false;  ///< It ends the procedure, with no rows.
};

/// The query of `work`, if it has one, gives the matches.
struct Compute {
  MatchStep step;
  Work work;
};

struct RunQuery {
  Work work;
  bool returns = false;
};

struct Statement : std::variant<SetScalar, Declare, Update, ChangeSet, ClearTable, ExportRow, LogLine, Choice, Loop,
                                Jump, Compute, RunQuery> {
  using variant::variant;
  Span span;
  Counters* counters = nullptr;  ///< For PROFILE.
};

struct TableInfo {
  Type row;           ///< A record.
  ScalarId size = 0;  ///< Holds the number of its rows.
};

/// It serves one run at a time. Parameter i is scalar i.
struct Program {
  Statements statements;
  std::vector<TableInfo> tables;
  std::size_t work_count = 0;
  std::vector<Field> results;
  /// For each parameter, whether its value is written in, so that another needs another program.
  std::vector<bool> is_written_in;
};

}  // namespace sheaf::procedure

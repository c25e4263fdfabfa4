#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exec/write.h"
#include "gql/ast.h"
#include "gql/binder.h"
#include "plan/logical.h"

namespace sheaf::gql {

/// A variable that one stage hands to the next.
struct Carried {
  std::string name;
  Type type;
  std::optional<TableSet> tables;  ///< Of the nodes or edges in it. Absent: any.
  /// Of a new element, in place of `tables`: its table may not exist until the write is done.
  std::optional<std::vector<std::string>> labels;
  /// It may be, or hold, an element that the statement has deleted.
  bool maybe_deleted = false;
  bool is_group = false;
  bool operator==(const Carried&) const = default;
};

/// What a stage starts from.
struct Handover {
  std::optional<std::vector<Carried>> columns;  ///< Absent: one row without columns.
  std::vector<Carried> constants;               ///< The fixed variables.
  std::string working_graph;
  std::string element_graph;  ///< Whose elements the variables hold.
  std::string caller_graph;   ///< In the body of a Call: the element graph of the rows that it runs for.
  bool operator==(const Handover&) const = default;

  void expect_deletions();
};

/// Clauses that read, and perhaps one write after them.
struct Stage {
  /// Its outputs are the rows that `write` works on, those that go on, a new constant, or the query's result. It has
  /// none after FINISH. It starts on the element graph.
  logical::Query query;
  std::optional<Write> write;  ///< To the working graph of `next`, whose columns are those that it keeps.
  Handover next;
  std::vector<std::string> other_graphs;  ///< In step with those of `query`.
};

/// The catalog, as a query sees it.
class GraphSource {
 public:
  /// The name of a graph that exists.
  virtual std::string resolve(const ast::GraphExpr& graph) = 0;
  /// Valid for as long as the source is.
  virtual const GraphSchema& schema_of(const std::string& graph) = 0;
  /// What the call runs, which must outlive its plans. By default, only one that is built in.
  virtual const Procedure& callee(const ast::NamedCall& call);

 protected:
  ~GraphSource() = default;
};

struct Block;

/// Some clauses of a block that run together.
struct Step {
  enum class Kind : std::uint8_t {
    Write,   ///< The last clause writes.
    Pass,    ///< Hands its rows to a Call or a Define.
    Define,  ///< One definition, which later stages need.
    Call,    ///< One Call that writes. It has no stage.
    Result,
  };
  Kind kind = Kind::Result;
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t stage = 0;  ///< Its number in the whole query.
  std::shared_ptr<const Block> body;
  /// The body gives no table and cannot see its own writes, so it runs for all rows at once rather than for each.
  bool at_once = false;
};

/// The clauses of a query, or of a Call that writes, cut after each write.
struct Block {
  std::span<const ast::Clause> clauses;
  std::vector<Step> steps;
  bool is_body = false;
  bool deletes = false;
  /// One past the last clause that mentions each variable, and the last that has a `RETURN *`.
  std::map<std::string, std::size_t, std::less<>> needed_until;
  std::size_t all_needed_until = 0;

  [[nodiscard]] bool is_needed(std::string_view variable, const Step& after) const;
};

/// What the body of a Call step starts from. Its constants, and then its columns, are the outer constants and then the
/// outer columns at these positions.
struct CallInputs {
  Handover handover;
  std::vector<std::size_t> constants;
  std::vector<std::size_t> columns;
};
CallInputs enter_call(const Block& block, const Step& call, const Handover& outer);
/// The outer variables, followed by the columns that the body gave.
Handover leave_call(const Block& block, const Step& call, Handover outer, std::span<const Carried> results);

/// A query in stages. A stage can be bound only once the writes before it have shaped the schema.
class StagedQuery {
 public:
  explicit StagedQuery(ast::Clauses clauses);

  [[nodiscard]] const Block& block() const { return block_; }
  [[nodiscard]] std::size_t stage_count() const { return stage_count_; }
  [[nodiscard]] bool writes() const { return writes_; }

 private:
  std::shared_ptr<const ast::Clauses> clauses_;
  std::size_t stage_count_ = 0;
  bool writes_;
  Block block_;
};

Stage bind_stage(const Block& block, const Step& step, const Handover& input, GraphSource& graphs,
                 std::span<const ParameterInfo> parameters);

}  // namespace sheaf::gql

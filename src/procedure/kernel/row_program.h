#pragma once

#include <array>
#include <optional>
#include <vector>

#include "procedure/kernel/usage.h"
#include "procedure/kernel/variables.h"

namespace sheaf::procedure {

/// Which of a pattern's nodes: 0 or 1.
using End = unsigned;
using FormulaId = std::uint32_t;
using SourceId = Slot;

/// What the rows of a program are.
struct Layout {
  std::array<std::optional<Slot>, 2> ends;
  std::optional<Slot> edge;
  /// Columns that come with the rows. They are the first sources.
  std::vector<Slot> given;
  /// No other thread has rows with the same node at this end, so its aggregators change at once, but for `held_back`.
  std::optional<End> owner;
  AggregatorIds held_back;
  bool sees_own_changes = false;
  /// What reads one end alone may be worked out once for each node.
  bool hoists = false;
};

/// A column of a program.
struct Source {
  enum class Kind : std::uint8_t { Node, NodeId, Aggregator, Membership, Edge, Given, Local, Hoisted };
  Kind kind = Kind::Given;
  Type type;
  End end = 0;
  const AggregatorVariable* aggregator = nullptr;
  const ActiveSet* set = nullptr;
  /// Of a hoisted source or a stand-in: what it stands for, and the formula for rows that come without it.
  ExprPtr written;
  FormulaId formula = 0;
  /// Of a hoisted source: its values, while they are known for all nodes that the rows can have.
  Buffer by_cell;
};

/// A BlockStatement whose expressions are formulas.
struct Instruction {
  Action action = Action::SetLocal;
  std::uint32_t target = 0;  ///< A source, an aggregator or a table.
  const AggregatorVariable* aggregator = nullptr;
  std::optional<End> end;  ///< The node to change, unless it takes the formula `node`.
  std::optional<FormulaId> node;
  bool at_once = false;
  bool may_leave = false;  ///< Some rows may not go on to the next instruction.
  std::vector<FormulaId> values;
  std::vector<std::vector<Instruction>> blocks;
  std::string level;
  std::optional<Span> span;
};

/// Expressions and a block, tied to a run. Reads of the pattern's own nodes are columns, which come straight from the
/// aggregators' arrays.
class RowProgram {
 public:
  RowProgram(Variables& variables, Layout layout);

  /// From now on, formulas take `expr` from a column where the rows come with one.
  SourceId add_stand_in(const ExprPtr& expr);
  FormulaId add_formula(const ExprPtr& expr) { return add_formula(expr, layout_.hoists); }
  /// For rows that are nodes, and so gain nothing from hoisting.
  FormulaId add_node_formula(const ExprPtr& expr) { return add_formula(expr, false); }
  void set_body(const Block& block) { body_ = compile(block); }

  [[nodiscard]] Variables& variables() const { return variables_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::span<const Source> sources() const { return sources_; }
  [[nodiscard]] std::span<Source> sources() { return sources_; }
  [[nodiscard]] std::span<const ExprPtr> formulas() const { return formulas_; }
  [[nodiscard]] std::span<const Instruction> body() const { return body_; }
  [[nodiscard]] bool reads_edge() const { return reads_edge_; }

 private:
  FormulaId add_formula(const ExprPtr& expr, bool hoists);
  ExprPtr translate(const ExprPtr& expr, bool hoists);
  std::optional<SourceId> find_source(const ExprPtr& expr, bool hoists);
  SourceId source_of_slot(Slot slot, const Type& type);
  SourceId add_source(Source source);
  [[nodiscard]] std::optional<End> end_of(const ExprPtr& expr) const;
  std::vector<Instruction> compile(const Block& block);

  Variables& variables_;
  Layout layout_;
  std::vector<Source> sources_;
  std::vector<std::pair<Slot, SourceId>> slots_;
  std::vector<SourceId> stand_ins_;
  std::vector<ExprPtr> formulas_;
  std::vector<Instruction> body_;
  bool reads_edge_ = false;
};

}  // namespace sheaf::procedure

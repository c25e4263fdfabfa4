#pragma once

#include <array>
#include <vector>

#include "expr/evaluator.h"
#include "procedure/kernel/node_scan.h"
#include "procedure/kernel/row_program.h"

namespace sheaf::procedure {

/// One lane's batch of a program's rows, and its evaluators. A column is made only when a formula asks for it.
class Frame final : private Inputs {
 public:
  explicit Frame(const RowProgram& program);
  virtual ~Frame() = default;
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  /// Begins a batch. What it is then bound to must last until the next.
  void start(Row rows);
  /// Begins a batch whose rows are nodes.
  void start(End end, const NodeBatch& nodes);
  void bind_nodes(End end, TableId table, Cells cells);
  /// Row r has the node of row `parents[r]` of `nodes`, all of whose rows have meaning.
  void bind_parents(End end, Frame& nodes, const Buffer& parents);
  void bind_edges(TableId table, const Adjacency& adjacency, const Row* positions);
  /// For a given column, a stand-in or a local.
  void provide(SourceId source, VectorPtr values);

  [[nodiscard]] const RowProgram& program() const { return program_; }
  [[nodiscard]] Row rows() const { return size; }
  [[nodiscard]] Cells cells(End end) const;
  /// Null if it has not been provided.
  [[nodiscard]] const VectorPtr& provided(SourceId source) const { return columns_[source]; }

  VectorPtr evaluate(FormulaId formula, const Selection& rows) const;
  Selection select(FormulaId formula, const Selection& rows) const;
  /// For rows that might not reach the formula as written: null in place of an error.
  VectorPtr attempt(FormulaId formula, const Selection& rows) const;

 private:
  struct Nodes {
    TableId table = 0;
    Cells cells;
    Frame* parent = nullptr;
    const Buffer* parents = nullptr;
    bool has_cells = false;
    Array<Cell> room;
  };

  [[nodiscard]] VectorPtr column(Slot slot, const Selection& rows) const override;
  [[nodiscard]] VectorPtr node_ids(const Source& source) const;
  [[nodiscard]] VectorPtr edge_ids(const Source& source) const;
  [[nodiscard]] VectorPtr hoisted(SourceId id, const Selection& rows) const;
  void keep(SourceId source, VectorPtr values) const;

  const RowProgram& program_;
  TableId edge_table_ = 0;
  const Row* edge_rows_ = nullptr;
  const Row* positions_ = nullptr;
  // What is worked out on demand.
  mutable std::array<Nodes, 2> nodes_;
  mutable std::vector<Evaluator> evaluators_;
  mutable std::vector<VectorPtr> columns_;
  mutable std::vector<SourceId> kept_;  ///< Those that were worked out for this batch, or tried.
};

}  // namespace sheaf::procedure

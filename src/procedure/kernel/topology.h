#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "exec/operator.h"
#include "procedure/kernel/cells.h"

namespace sheaf::procedure {

/// The graph as the kernel reads it: a cell for every row of every node table, and whole adjacencies, which are the
/// provider's own arrays. Each table starts at a multiple of 64, so two tables share no word of a bitmap.
class Topology {
 public:
  explicit Topology(const Execution& execution);

  [[nodiscard]] Cell size() const { return size_; }
  [[nodiscard]] std::size_t tables() const { return tables_.size(); }
  [[nodiscard]] Cell first(TableId table) const { return tables_[table].first; }
  [[nodiscard]] Row rows(TableId table) const { return tables_[table].rows; }
  [[nodiscard]] Cell cell(ElementId node) const { return first(table_of(node)) + row_of(node); }
  /// A bit for each row that is a node, or null if all are. Any thread may ask.
  [[nodiscard]] const std::uint64_t* live_rows(TableId table) const;

  /// Sets `cells[row]` for the selected rows of a vector of nodes or their numbers, and gives the rows that are not
  /// null. Throws for a number of no node. Any thread may ask.
  Selection find_cells(const VectorPtr& nodes, const Selection& rows, Cell* cells) const;
  /// The same, if the rows of a flat vector are all nodes of one table without holes. They may hold anything.
  bool try_find_cells(const Vector& flat, const Selection& rows, Cell* cells) const;

  /// For all nodes, and always with offsets. Asking for more of it later moves no edge.
  Adjacency adjacency(TableId edges, Direction direction, AdjacencyPart part);

  /// Repeats `call` until no provider throws NotReady.
  void await(const std::function<void()>& call) const;

 private:
  struct Table {
    Cell first = 0;
    Row rows = 0;
    bool may_have_holes = false;
    mutable std::once_flag holes_read;
    mutable Array<std::uint64_t> live;
  };
  struct Pin {
    Adjacency adjacency;
    std::optional<AdjacencyPart> part;
    Array<Row> offsets;
  };

  void read_holes(TableId table) const;

  const Execution& execution_;
  std::vector<Table> tables_;
  Cell size_ = 0;
  std::vector<std::array<Pin, 2>> pins_;
  std::vector<std::shared_ptr<const void>> owners_;
};

}  // namespace sheaf::procedure

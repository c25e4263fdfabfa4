#pragma once

#include "exec/path/formulas.h"

namespace sheaf::paths {

/// Along the program's steps, or against them.
enum class Side : std::uint8_t { Forward, Backward };

/// The arcs of one step from one side. It holds for the rows that are prepared, until the next are.
struct Arcs {
  const Row* begins = nullptr;  ///< Null if row n has one arc, at position n.
  const Row* ends = nullptr;
  const Row* to = nullptr;
  const Row* edges = nullptr;     ///< Null if the edge is the position, or was not asked for.
  const double* costs = nullptr;  ///< Null if the step is free.

  [[nodiscard]] Row begin(Row row) const { return begins != nullptr ? begins[row] : row; }
  [[nodiscard]] Row end(Row row) const { return begins != nullptr ? ends[row] : row + 1; }
  [[nodiscard]] Row edge(Row position) const { return edges != nullptr ? edges[position] : position; }
  [[nodiscard]] double cost(Row position) const { return costs != nullptr ? costs[position] : 0; }
};

void widen_rows(const Row* rows, std::size_t count, TableId table, ElementId* ids);

/// A set of a layer's rows.
class RowSet {
 public:
  void cover(Row rows) { words_.resize(std::max(words_.size(), bitmap_words(rows)), 0); }
  [[nodiscard]] bool contains(Row row) const { return row / 64 < words_.size() && test_bit(words_.data(), row); }
  /// Returns whether the row, which is covered, is new.
  bool insert(Row row) {
    const bool is_new = !test_bit(words_.data(), row);
    set_bit(words_.data(), row);
    return is_new;
  }
  /// `members` holds all of them.
  void clear(std::span<const Row> members) {
    if (members.size() > words_.size() / 8) {
      std::ranges::fill(words_, 0);
      return;
    }
    for (const Row row : members) words_[row / 64] = 0;
  }
  [[nodiscard]] std::uint64_t* words() { return words_.data(); }

 private:
  Array<std::uint64_t> words_;
};

/// One lane's view of the product of the graph and a program. The arcs of a step without formulas are a pinned
/// adjacency; those of others are worked out a batch at a time, when a search first needs them, and kept.
class SearchGraph {
 public:
  struct Needs {
    bool edges = false;
    /// Otherwise a self-loop that is followed both ways may be two arcs.
    bool exact_arcs = true;
  };

  SearchGraph(const SearchSpec& spec, Lane& lane, Formulas& formulas, Needs needs);
  ~SearchGraph();

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Execution& execution() const { return lane_.execution; }
  /// Drops what formulas gave, and with it all vertices of layers that have registers.
  void forget();

  /// A layer with registers grows as steps into it are prepared.
  [[nodiscard]] Row size(LayerId layer) const { return sizes_[layer]; }
  [[nodiscard]] ElementId node(Vertex vertex) const {
    const Layer& layer = program_.layers[vertex.layer];
    return layer.registers.empty() ? element_id(layer.table, vertex.row) : *values_of(vertex);
  }

  /// The steps that leave a layer on a side. Only a program without registers has a backward side.
  [[nodiscard]] std::span<const StepId> steps(LayerId layer, Side side) const {
    return side == Side::Forward ? program_.layers[layer].steps : program_.layers[layer].arrivals;
  }
  [[nodiscard]] LayerId far_layer(StepId step, Side side) const {
    return side == Side::Forward ? program_.steps[step].to : program_.steps[step].from;
  }

  const Arcs& prepare(StepId step, Side side, std::span<const Row> rows);
  /// Prepares all steps of the vertices.
  void prepare(std::span<const Vertex> vertices, Side side);
  [[nodiscard]] bool is_prepared(Vertex vertex, Side side) const;
  [[nodiscard]] const Arcs& arcs(StepId step, Side side) const { return views_[index_of(step, side)]; }
  /// Prepares all rows at once, unless the step has formulas.
  const Arcs* prepare_all(StepId step, Side side);

  /// Calls `visit(step, vertex)` for each vertex at which the paths from a node begin.
  template <class Visit>
  void for_each_start(ElementId source, Visit visit) {
    const TableId table = table_of(source);
    const std::optional<LayerId> start = table < program_.starts.size() ? program_.starts[table] : std::nullopt;
    if (!start) return;
    const Row row = row_of(source);
    for (const StepId step : program_.layers[*start].steps) {
      const LayerId layer = program_.steps[step].to;
      if (!program_.transition_of(step).evaluates) {
        visit(step, Vertex{layer, row});
      } else if (const Arcs& own = prepare(step, Side::Forward, {&row, 1}); own.begin(row) != own.end(row)) {
        visit(step, Vertex{layer, own.to[own.begin(row)]});
      }
    }
  }
  /// Calls `visit(vertex)` for each vertex of a node that accepts, in a program without registers.
  template <class Visit>
  void for_each_end(ElementId target, Visit visit) const {
    for (LayerId id = 0; id < program_.layers.size(); ++id) {
      const Layer& layer = program_.layers[id];
      if (layer.accepts && layer.table == table_of(target)) visit(Vertex{id, row_of(target)});
    }
  }

 private:
  struct Store;
  struct Registers;
  class Filler;

  static std::size_t index_of(StepId step, Side side) {
    return (2 * std::size_t{step}) + static_cast<std::size_t>(side);
  }
  [[nodiscard]] const ElementId* values_of(Vertex vertex) const;
  Store& store_of(StepId step, Side side);
  [[nodiscard]] PinnedAdjacency pin(StepId step, Side side, const ElementRows& nodes) const;

  const Program& program_;
  Lane& lane_;
  Formulas& formulas_;
  Needs needs_;
  bool may_look_ahead_;  // Formulas may be evaluated for edges that no path comes to.
  Span span_;
  std::vector<Row> sizes_;
  std::vector<Arcs> views_;
  std::vector<std::unique_ptr<Store>> stores_;
  std::vector<std::unique_ptr<Registers>> registers_;
};

}  // namespace sheaf::paths

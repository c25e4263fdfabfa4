#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "algo/lists.h"
#include "exec/traversal.h"

namespace sheaf::algo {

/// The elements that have any of the labels, or all if there is no list.
using LabelChoice = std::optional<std::vector<std::string>>;

/// A part of a graph. An edge is in it only if both of its ends are.
struct GraphFilter {
  LabelChoice nodes;
  LabelChoice edges;
  bool operator==(const GraphFilter&) const = default;
};

/// How directed edges are followed. Undirected ones always lead both ways.
enum class Way : std::uint8_t { Out, In, Both };
constexpr Way reverse(Way way) {
  if (way == Way::Both) return way;
  return way == Way::Out ? Way::In : Way::Out;
}

/// Edges as they are followed. Each node's list is sorted, and parallel edges repeat the neighbour.
struct Arcs : Lists {
  // The edge at each position, if that was asked for: `ids[position]`, or without `ids` the row `rows[position]` of
  // `table`, or without `rows` either the row `position`.
  const ElementId* ids = nullptr;
  const Row* rows = nullptr;
  TableId table = 0;

  [[nodiscard]] ElementId edge(Row position) const {
    if (ids != nullptr) return ids[position];
    return element_id(table, rows != nullptr ? rows[position] : position);
  }
  /// A flat vector of type EDGE for the positions from `begin` up to `end`.
  [[nodiscard]] VectorPtr edge_vector(Row begin, Row end) const;
};

/// A part of one snapshot with its nodes numbered densely. Its forms are made on first use, in parallel and within the
/// budget, and last as long as it does. Threads may share it. It waits for a provider, so it never throws NotReady.
class Projection {
  struct Key {};

 public:
  /// The projection of `execution.graph`. All who ask for the same filter during one statement get the same object, for
  /// as long as one of them holds it; none may hold it past the statement. A label that no table has selects nothing.
  static std::shared_ptr<const Projection> of(const Execution& execution, const GraphFilter& filter);

  Projection(const Execution& execution, GraphFilter filter, Key key);
  ~Projection();
  Projection(const Projection&) = delete;
  Projection& operator=(const Projection&) = delete;

  [[nodiscard]] const WorkContext& work() const;
  [[nodiscard]] const GraphSnapshot& graph() const;
  [[nodiscard]] const NodeNumbers& nodes() const;
  [[nodiscard]] Row size() const { return nodes().size(); }

  /// Whether none of the edges has a direction.
  [[nodiscard]] bool is_undirected() const;

  /// The edges, followed one way. A loop is met once. Nothing is copied for a single table that keeps all its edges, if
  /// the table that it leads to is numbered whole and first.
  [[nodiscard]] const Arcs& arcs(Way way, bool with_edges = false) const;
  /// Each edge once, undirected or not, listed at its source or at its destination.
  [[nodiscard]] const Arcs& arcs(Direction direction, bool with_edges = false) const;

  /// A numeric property for each position of `arcs`, which this projection made with edges. Throws unless each is
  /// finite and not negative.
  [[nodiscard]] const double* weights(const Arcs& arcs, const std::string& property) const;
  /// For weights that this projection gave: at each position, the sum of the node's weights up to and with that one.
  [[nodiscard]] const double* running_sums(const WeightedLists& arcs) const;

  /// `arcs(way)` without loops or repeats.
  [[nodiscard]] const Lists& distinct(Way way) const;
  /// The edges without direction, loops or repeats.
  [[nodiscard]] const Lists& simple() const { return distinct(Way::Both); }

 private:
  [[nodiscard]] std::vector<Hop> hops(Way way) const;
  [[nodiscard]] const Arcs& arcs(std::span<const Hop> hops, bool with_edges) const;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sheaf::algo

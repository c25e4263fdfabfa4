// The operators that count edges a batch at a time, without making a row for any.

#include <algorithm>
#include <array>

#include "exec/graph_operators.h"
#include "exec/neighbor_set.h"
#include "exec/node_weights.h"

namespace sheaf {
namespace {

constexpr Row prefetch_distance = 12;

SHEAF_VECTORIZED void add_degrees(const PinnedHop& pinned, const ElementId* ids, Weight* __restrict counts) {
  const Row* offsets = pinned.adjacency.offsets;
  if (offsets == nullptr) {
    pinned.rows.for_each([=](std::size_t row) { ++counts[row]; });
  } else if (pinned.within_run) {
    const Row first = pinned.rows[0];
    const Row* own = offsets + row_of(ids[first]);
    for (std::size_t i = 0, count = pinned.rows.end_row() - first; i < count; ++i)
      counts[first + i] += own[i + 1] - own[i];
  } else {
    pinned.rows.for_each(
        [=](std::size_t row) { counts[row] += offsets[row_of(ids[row]) + 1] - offsets[row_of(ids[row])]; });
  }
}

/// Where in one neighbour list a node would be: among the `size` positions from `position` on.
struct Search {
  Row position;
  Row size;
  Row end;
  Row wanted;
};

/// Narrows the searches listed in `open` to one register each. Halving all of them in turn, rather than one after the
/// other, leaves no branch to mispredict and lets the cache misses overlap.
void narrow_searches(const Row* neighbors, Search* searches, Row* open, Row open_count) {
  while (open_count != 0) {
    for (const Row index : std::span(open, std::exchange(open_count, 0))) {
      Search& search = searches[index];
      const Row half = search.size / 2;
      const Row size = search.size - half;
      const Row position =
          search.position + (half & -static_cast<Row>(neighbors[search.position + half - 1] < search.wanted));
      __builtin_prefetch(neighbors + position + (size / 2) - 1);
      search.position = position;
      search.size = size;
      open[open_count] = index;
      open_count += static_cast<Row>(size > row_lanes);
    }
  }
}

SHEAF_VECTORIZED void add_hits(const Row* neighbors, const Search* searches, const Row* rows, Row count,
                               std::int64_t sign, Weight* __restrict counts) {
  for (Row i = 0; i < count; ++i) {
    __builtin_prefetch(neighbors + searches[std::min(i + (2 * prefetch_distance), count - 1)].position);
    const Search search = searches[i];
    const Row* list = neighbors + search.position;
    const Row size = search.end - search.position;
    Row hits = count_neighbor(list, std::min(size, row_lanes), search.wanted);
    if (list[row_lanes - 1] == search.wanted) [[unlikely]] {  // Parallel edges may go on past the register.
      for (Row next = row_lanes; next < size && list[next] == search.wanted; ++next) ++hits;
    }
    counts[rows[i]] += sign * hits;
  }
}

/// Adds `sign` times the number of the hop's edges from `ids` to `targets`, which are in the hop's far table.
void add_edges_between(const PinnedHop& pinned, const Selection& rows, const ElementId* ids, const ElementId* targets,
                       std::int64_t sign, Weight* counts) {
  const Adjacency adjacency = pinned.adjacency;
  const std::array buffers{Buffer::of<Search>(rows.size()), Buffer::of<Row>(rows.size()), Buffer::of<Row>(rows.size())};
  Search* searches = buffers[0].as<Search>();
  Row* __restrict owners = buffers[1].as<Row>();
  Row* __restrict open = buffers[2].as<Row>();
  // The offsets are read in a loop of their own, so that the cache misses overlap.
  rows.for_each([&, next = searches](std::size_t row) mutable {
    const Row begin = adjacency.begin(row_of(ids[row]));
    const Row end = adjacency.end(row_of(ids[row]));
    *next++ = {.position = begin, .size = end - begin, .end = end, .wanted = row_of(targets[row])};
  });
  Row count = 0;
  Row open_count = 0;
  rows.for_each([&, next = searches](std::size_t row) mutable {
    const Search search = *next++;
    searches[count] = search;
    owners[count] = static_cast<Row>(row);
    open[open_count] = count;
    open_count += static_cast<Row>(search.size > row_lanes);
    count += static_cast<Row>(search.size != 0);
  });
  narrow_searches(adjacency.neighbors, searches, open, open_count);
  add_hits(adjacency.neighbors, searches, owners, count, sign, counts);
}

/// The hop's rows on which one of its edges could lead to `targets`.
Selection rows_that_may_reach(const PinnedHop& pinned, const ElementId* ids, const VectorPtr& targets) {
  return not_null(targets, pinned.rows)
      .filter([ids, to = targets->data<ElementId>(), hop = pinned.hop](std::size_t row) {
        return (table_of(to[row]) == hop.to) & (!hop.skip_loops | (to[row] != ids[row]));
      });
}

/// Adds the weights of each node's neighbours. No sum can overflow.
template <class W>
void add_neighbor_weights(const PinnedHop& pinned, const ElementId* ids, const W* weights, Array<Weight>& scratch,
                          Weight* __restrict counts) {
  const Adjacency adjacency = pinned.adjacency;
  const Selection& rows = pinned.rows;
  if (adjacency.offsets == nullptr) {
    return rows.for_each([=](std::size_t row) { counts[row] += weights[adjacency.neighbors[row_of(ids[row])]]; });
  }
  constexpr std::size_t short_list = 16;
  const Row begin = adjacency.begin(row_of(ids[rows[0]]));
  const Row end = adjacency.end(row_of(ids[rows[rows.size() - 1]]));
  if (pinned.consecutive && end - begin <= short_list * rows.size()) {
    // Short lists that lie side by side: differences of one running total replace a loop for each node.
    scratch.resize(std::size_t{end - begin} + 1);
    Weight* __restrict totals = scratch.data();
    Weight total = totals[0] = 0;
    for (Row position = begin; position < end; ++position) {
      totals[position - begin + 1] = total += weights[adjacency.neighbors[position]];
    }
    return rows.for_each([=](std::size_t row) {
      const Row node = row_of(ids[row]);
      counts[row] += totals[adjacency.offsets[node + 1] - begin] - totals[adjacency.offsets[node] - begin];
    });
  }
  for (Row i = 0; i < rows.size(); ++i) {
    if (i + prefetch_distance < rows.size()) {
      __builtin_prefetch(adjacency.neighbors + adjacency.offsets[row_of(ids[rows[i + prefetch_distance]])]);
    }
    Weight total = 0;
#pragma GCC unroll 4
    for (const Row neighbor : adjacency.neighbors_of(row_of(ids[rows[i]]))) total += weights[neighbor];
    counts[rows[i]] += total;
  }
}

/// Counts the edges of a traversal that end at the node in another slot.
class EdgeCounter {
 public:
  EdgeCounter(const Traversal& traversal, bool from_repeats, const GraphSnapshot& graph)
      : traversal_(traversal), graph_(graph) {
    const auto& hops = traversal.hops;
    if (from_repeats && !hops.empty() &&
        std::ranges::all_of(hops, [&](const Hop& hop) { return hop.to == hops[0].to; })) {
      neighbors_.emplace(hops[0].to, graph_.row_limit(TypeId::Node, hops[0].to));
    }
  }

  /// Adds `sign` times each row's count.
  void add(const Batch& batch, LevelId level, Slot into, std::int64_t sign, Weight* counts) {
    const auto traversal = PinnedTraversal::pin(traversal_, graph_, batch, level, AdjacencyPart::Neighbors);
    const VectorPtr targets = elements_at(batch, into, level);
    if (neighbors_) return add_by_runs(*neighbors_, traversal, targets, batch.levels[level].active, sign, counts);
    for (const PinnedHop& pinned : traversal.hops) {
      add_edges_between(pinned, rows_that_may_reach(pinned, traversal.ids(), targets), traversal.ids(),
                        targets->data<ElementId>(), sign, counts);
    }
  }

 private:
  void add_by_runs(NeighborSet& neighbors, const PinnedTraversal& traversal, const VectorPtr& targets,
                   const Selection& active, std::int64_t sign, Weight* counts) const {
    const ElementId* ids = traversal.ids();
    const auto* to = targets->data<ElementId>();
    const Selection rows =
        not_null(traversal.nodes, not_null(targets, active))
            .filter([to, table = traversal_.hops[0].to](std::size_t row) { return table_of(to[row]) == table; });
    const Buffer buffer = rows.to_buffer();
    const Row* last = buffer.as<Row>() + rows.size();
    for (const Row* next = buffer.as<Row>(); next != last;) {
      const std::span run(next, std::find_if(next, last, [=](Row row) { return ids[row] != ids[*next]; }));
      neighbors.seek(traversal, *next);
      if (const auto* marks = neighbors.counts_for(run.size())) {
        for (const Row row : run) counts[row] += sign * marks[row_of(to[row])];
      } else {
        for (const Row row : run) counts[row] += sign * neighbors.count(row_of(to[row]));
      }
      next += run.size();
    }
  }

  const Traversal& traversal_;
  const GraphSnapshot& graph_;
  std::optional<NeighborSet> neighbors_;
};

class Degree final : public Transform {
 public:
  Degree(const CountNodesSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution) {
    if (spec.from_excluded) from_excluded_ = std::make_unique<EdgeCounter>(*spec.from_excluded, true, execution_.graph);
  }

 private:
  void apply(Batch& batch) override {
    const Intersection& wanted = spec_.intersection;
    const bool lists = spec_.weights || !wanted.excluded.empty();
    const auto traversal = PinnedTraversal::pin(wanted.required[0], execution_.graph, batch, wanted.level,
                                                lists ? AdjacencyPart::Neighbors : AdjacencyPart::Offsets);
    std::vector<VectorPtr> excluded;
    for (const Slot slot : wanted.excluded) excluded.push_back(elements_at(batch, slot, wanted.level));
    Buffer counts = zero_counts(batch.levels[wanted.level]);
    for (const PinnedHop& pinned : traversal.hops) {
      if (spec_.weights) {
        add_weighted(pinned, traversal.ids(), excluded, counts.as<Weight>());
      } else {
        add_plain(pinned, traversal.ids(), excluded, counts.as<Weight>());
      }
    }
    if (from_excluded_) from_excluded_->add(batch, wanted.level, wanted.required[0].from, -1, counts.as<Weight>());
    spec_.use.apply(batch, wanted.level, std::move(counts));
  }

  static void add_plain(const PinnedHop& pinned, const ElementId* ids, std::span<const VectorPtr> excluded,
                        Weight* counts) {
    add_degrees(pinned, ids, counts);
    if (pinned.hop.skip_loops) add_edges_between(pinned, pinned.rows, ids, ids, -1, counts);
    for (std::size_t i = 0; i < excluded.size(); ++i) {
      const auto* targets = excluded[i]->data<ElementId>();
      Selection rows = rows_that_may_reach(pinned, ids, excluded[i]);
      for (const VectorPtr& earlier : excluded.first(i)) {  // A node that two slots hold is taken away once.
        rows = rows.filter(
            [=, other = earlier->data<ElementId>()](std::size_t row) { return other[row] != targets[row]; });
      }
      add_edges_between(pinned, rows, ids, targets, -1, counts);
    }
  }

  void add_weighted(const PinnedHop& pinned, const ElementId* ids, std::span<const VectorPtr> excluded,
                    Weight* counts) {
    const auto& weights = execution_.bridge<NodeWeights>(*spec_.weights);
    weights.visit(pinned.hop.to, [&](const auto* values) {
      if (weights.small && excluded.empty() && !pinned.hop.skip_loops) {
        return add_neighbor_weights(pinned, ids, values, scratch_, counts);
      }
      pinned.rows.for_each([&](std::size_t row) {
        for (const Row neighbor : pinned.adjacency.neighbors_of(row_of(ids[row]))) {
          const ElementId id = element_id(pinned.hop.to, neighbor);
          bool skipped = pinned.hop.skip_loops && id == ids[row];
          for (const VectorPtr& nodes : excluded) skipped |= nodes->data<ElementId>()[row] == id;
          counts[row] = add_weights(counts[row], skipped ? 0 : values[neighbor]);
        }
      });
    });
  }

  const CountNodesSpec& spec_;
  Execution& execution_;
  Array<Weight> scratch_;
  std::unique_ptr<EdgeCounter> from_excluded_;
};

class CountEdges final : public Transform {
 public:
  CountEdges(const CountEdgesSpec& spec, Lane& lane)
      : spec_(spec), counter_(spec.traversal, spec.from_repeats, lane.execution.graph) {}

 private:
  void apply(Batch& batch) override {
    Buffer counts = zero_counts(batch.levels[spec_.level]);
    counter_.add(batch, spec_.level, spec_.into, 1, counts.as<Weight>());
    spec_.use.apply(batch, spec_.level, std::move(counts));
  }

  const CountEdgesSpec& spec_;
  EdgeCounter counter_;
};

SHEAF_VECTORIZED void raise_to_one(Weight* counts, const Selection& rows) {
  rows.for_each([=](std::size_t row) { counts[row] = std::max<Weight>(counts[row], 1); });
}

}  // namespace

Buffer zero_counts(const Level& level) {
  Buffer counts = Buffer::of<Weight>(level.size);
  if (level.active.size() < (level.active.end_row() - level.active.begin_row()) / row_lanes) {
    level.active.for_each([out = counts.as<Weight>()](std::size_t row) { out[row] = 0; });
  } else {
    std::fill(counts.as<Weight>() + level.active.begin_row(), counts.as<Weight>() + level.active.end_row(), 0);
  }
  return counts;
}

void CountUse::apply(Batch& batch, LevelId level, Buffer counts) const {
  const Selection& rows = batch.levels[level].active;
  auto* values = counts.as<Weight>();
  switch (kind) {
    case Kind::WeightOrOne:
      raise_to_one(values, rows);
      [[fallthrough]];
    case Kind::Weight:
      return batch.scale(level, std::move(counts));
    case Kind::Semi:
    case Kind::Anti:
      return batch.restrict(level, rows.filter([values, wanted = kind == Kind::Semi](std::size_t row) {
        return (values[row] != 0) == wanted;
      }));
    case Kind::Flag: {
      auto flags = make_flat(TypeId::Bool, batch.levels[level].size);
      rows.for_each([values, out = flags->data<std::uint8_t>()](std::size_t row) { out[row] = values[row] != 0; });
      batch.columns[flag] = {.vector = std::move(flags), .level = level};
    }
  }
}

OperatorPlanPtr make_operator(CountEdgesSpec spec) { return plan_of<CountEdges>(std::move(spec)); }
OperatorPlanPtr make_degree(CountNodesSpec spec) { return plan_of<Degree>(std::move(spec)); }

}  // namespace sheaf

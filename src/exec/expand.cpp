#include <algorithm>

#include "exec/graph_operators.h"

namespace sheaf {
namespace {

using IdLanes = ElementId __attribute__((vector_size(64), aligned(8)));

/// The positions in an adjacency that one row has yet to emit.
struct Run {
  Row parent;
  Row begin;
  Row end;
};

constexpr std::size_t prefetch_distance = 20;

struct RunTotals {
  std::size_t runs = 0;
  std::uint64_t edges = 0;
};

/// Lists the runs that are not empty. Reading all offsets in a loop of their own lets the cache misses overlap.
RunTotals list_runs(const Adjacency adjacency, const ElementId* ids, const Selection& rows, Run* runs) {
  rows.for_each([&, next = runs](std::size_t row) mutable {
    const Row node = row_of(ids[row]);
    *next++ = {.parent = static_cast<Row>(row), .begin = adjacency.begin(node), .end = adjacency.end(node)};
  });
  RunTotals totals;
  for (const Run run : std::span(runs, rows.size())) {
    runs[totals.runs] = run;
    totals.runs += static_cast<std::size_t>(run.begin != run.end);
    totals.edges += run.end - run.begin;
  }
  return totals;
}

/// Writes the first `size` neighbours of the runs. It copies whole registers and lets the next run overwrite the
/// excess, so a short list costs no mispredicted branch. `runs` has `prefetch_distance` readable entries past its end.
SHEAF_VECTORIZED void copy_neighbors(const Run* runs, const Row* neighbors, ElementId table_bits, Row size,
                                     ElementId* __restrict nodes, Row* __restrict parents) {
  for (Row filled = 0; filled < size; ++runs) {
    __builtin_prefetch(neighbors + runs[prefetch_distance].begin);
    const Row count = std::min(runs->end - runs->begin, size - filled);
    const Row* list = neighbors + runs->begin;
    const RowLanes parent = RowLanes{} + runs->parent;
    Row done = 0;
    do {
      RowLanes rows;
      std::memcpy(&rows, list + done, sizeof rows);
      const IdLanes ids = __builtin_convertvector(rows, IdLanes) | table_bits;
      std::memcpy(nodes + filled + done, &ids, sizeof ids);
      std::memcpy(parents + filled + done, &parent, sizeof parent);
      done += row_lanes;
    } while (done < count);
    filled += count;
  }
}

SHEAF_VECTORIZED void follow_only_edge(const PinnedHop& pinned, const ElementId* ids, ElementId* __restrict nodes,
                                       std::uint8_t* __restrict found) {
  const Row* offsets = pinned.adjacency.offsets;
  const Row* neighbors = pinned.adjacency.neighbors;
  const ElementId table_bits = element_id(pinned.hop.to, 0);
  const Row first = pinned.rows[0];
  const std::size_t span = pinned.rows.end_row() - first;
  if (offsets != nullptr && pinned.consecutive) {
    const Row* own = offsets + row_of(ids[first]);
    for (std::size_t i = 0; i < span; ++i) found[first + i] = static_cast<std::uint8_t>(own[i + 1] - own[i]);
    for (std::size_t i = 0; i < span; ++i) nodes[first + i] = table_bits | neighbors[own[i]];
  } else if (offsets != nullptr) {
    pinned.rows.for_each([=](std::size_t row) {
      const Row node = row_of(ids[row]);
      nodes[row] = table_bits | neighbors[offsets[node]];
      found[row] = static_cast<std::uint8_t>(offsets[node + 1] - offsets[node]);
    });
  } else if (pinned.within_run) {
    const Row* list = neighbors + row_of(ids[first]);
    for (std::size_t i = 0; i < span; ++i) nodes[first + i] = table_bits | list[i];
  } else {
    pinned.rows.for_each([=](std::size_t row) { nodes[row] = table_bits | neighbors[row_of(ids[row])]; });
  }
}

/// Takes the hops one after another, so each output holds nodes of one table.
class ExpandBase : public Operator {
 public:
  ExpandBase(const ExpandSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution) {}

  void consume(Batch&& input) final {
    input_ = std::move(input);
    pinned_.reset();
    hop_ = 0;
  }

  Step produce(Batch& output) final {
    if (!pinned_) {
      pinned_ = PinnedTraversal::pin(spec_.traversal, execution_.graph, input_, spec_.level,
                                     spec_.edge ? AdjacencyPart::Edges : AdjacencyPart::Neighbors);
    }
    if (hop_ == pinned_->hops.size()) return Step::NeedsInput;
    emit(*pinned_, pinned_->hops[hop_], output);
    return hop_ == pinned_->hops.size() ? Step::LastOutput : Step::Output;
  }

 protected:
  virtual void emit(const PinnedTraversal& traversal, const PinnedHop& pinned, Batch& output) = 0;

  /// The input, to build an output on. `hop_done` moves on to the next hop.
  Batch take_input(bool hop_done, const PinnedTraversal& traversal) {
    hop_ += static_cast<std::size_t>(hop_done);
    return hop_ == traversal.hops.size() ? std::move(input_) : input_;
  }

  void bind(Batch& output, LevelId level, VectorPtr nodes, VectorPtr edges) const {
    if (spec_.node) output.columns[*spec_.node] = {.vector = std::move(nodes), .level = level};
    if (spec_.edge) output.columns[*spec_.edge] = {.vector = std::move(edges), .level = level};
  }

  const ExpandSpec& spec_;
  Execution& execution_;
  Batch input_;

 private:
  std::optional<PinnedTraversal> pinned_;
  std::size_t hop_ = 0;
};

class ExpandToOne final : public ExpandBase {
 public:
  using ExpandBase::ExpandBase;

 private:
  void emit(const PinnedTraversal& traversal, const PinnedHop& pinned, Batch& output) override {
    const Row size = input_.levels[spec_.level].size;
    const ElementId* ids = traversal.ids();
    auto nodes = make_flat(TypeId::Node, size);
    auto* reached = nodes->data<ElementId>();
    found_.resize(size);
    follow_only_edge(pinned, ids, reached, found_.data());
    Selection rows = pinned.adjacency.offsets != nullptr ? pinned.rows.where(found_.data()) : pinned.rows;
    if (pinned.hop.skip_loops) rows = rows.filter([=](std::size_t row) { return reached[row] != ids[row]; });
    if (spec_.into) {
      const VectorPtr wanted = elements_at(input_, *spec_.into, spec_.level);
      rows = not_null(wanted, rows).filter([=, targets = wanted->data<ElementId>()](std::size_t row) {
        return reached[row] == targets[row];
      });
    }

    MutableVectorPtr edges;
    if (spec_.edge) {
      edges = make_flat(TypeId::Edge, size);
      rows.for_each(
          [=, out = edges->data<ElementId>(), table = pinned.hop.edges, adjacency = pinned.adjacency](std::size_t row) {
            out[row] = element_id(table, adjacency.edge(adjacency.begin(row_of(ids[row]))));
          });
    }
    output = take_input(true, traversal);
    output.restrict(spec_.level, std::move(rows));
    bind(output, spec_.level, std::move(nodes), std::move(edges));
  }

  Array<std::uint8_t> found_;
};

class ExpandToMany final : public ExpandBase {
 public:
  using ExpandBase::ExpandBase;

 private:
  void emit(const PinnedTraversal& traversal, const PinnedHop& pinned, Batch& output) override {
    if (edges_left_ == 0) start_hop(traversal, pinned);
    if (spec_.found) drop_answered_runs();
    const auto size = static_cast<Row>(std::min<std::uint64_t>(edges_left_, execution_.batch_size));
    edges_left_ -= size;
    if (size == 0) {
      take_input(true, traversal);
      return;
    }

    auto nodes = make_flat(TypeId::Node, size);
    auto* reached = nodes->data<ElementId>();
    const Buffer parents = Buffer::of<Row>(size);
    copy_neighbors(next_run_, pinned.adjacency.neighbors, element_id(pinned.hop.to, 0), size, reached,
                   parents.as<Row>());
    const MutableVectorPtr edges = spec_.edge ? make_flat(TypeId::Edge, size) : nullptr;
    pass_runs(pinned, size, edges ? edges->data<ElementId>() : nullptr);

    output = take_input(edges_left_ == 0, traversal);
    const LevelId level = output.add_level(spec_.level, size, parents);
    if (pinned.hop.skip_loops) {
      output.restrict(
          level, Selection::all(size).filter([=, ids = traversal.ids(), from = parents.as<Row>()](std::size_t row) {
            return reached[row] != ids[from[row]];
          }));
    }
    bind(output, level, std::move(nodes), edges);
  }

  void start_hop(const PinnedTraversal& traversal, const PinnedHop& pinned) {
    runs_.resize(pinned.rows.size() + prefetch_distance + 1);
    RunTotals totals = list_runs(pinned.adjacency, traversal.ids(), pinned.rows, runs_.data());
    if (spec_.into) totals = narrow_runs(pinned, totals.runs, *elements_at(input_, *spec_.into, spec_.level));
    std::fill_n(runs_.begin() + static_cast<std::ptrdiff_t>(totals.runs), prefetch_distance, Run{});
    edges_left_ = totals.edges;
    next_run_ = runs_.data();
    last_run_ = next_run_ + totals.runs;
    if (spec_.found) found_ = decode(input_.column_at(*spec_.found, spec_.level, pinned.rows), pinned.rows);
  }

  void drop_answered_runs() {
    last_run_ = std::remove_if(next_run_, last_run_, [&](const Run& run) {
      const bool answered = found_.at<Weight>(run.parent) != 0;
      edges_left_ -= answered ? run.end - run.begin : 0;
      return answered;
    });
  }

  RunTotals narrow_runs(const PinnedHop& pinned, std::size_t count, const Vector& targets) {
    RunTotals totals;
    for (Run run : std::span(runs_.data(), count)) {
      const ElementId target = targets.data<ElementId>()[run.parent];
      if (targets.is_null(run.parent) || table_of(target) != pinned.hop.to) continue;
      const Row* neighbors = pinned.adjacency.neighbors;
      run.begin += lower_bound_row(neighbors + run.begin, run.end - run.begin, row_of(target));
      run.end = run.begin + count_neighbor(neighbors + run.begin, run.end - run.begin, row_of(target));
      if (run.begin != run.end) runs_[totals.runs++] = run;
      totals.edges += run.end - run.begin;
    }
    return totals;
  }

  /// Moves past `size` positions, writing their edges if `edges` is given.
  void pass_runs(const PinnedHop& pinned, Row size, ElementId* edges) {
    while (size > 0) {
      const Row count = std::min(next_run_->end - next_run_->begin, size);
      for (Row i = 0; edges != nullptr && i < count; ++i) {
        *edges++ = element_id(pinned.hop.edges, pinned.adjacency.edge(next_run_->begin + i));
      }
      size -= count;
      if (count == next_run_->end - next_run_->begin) {
        ++next_run_;
      } else {
        next_run_->begin += count;
      }
    }
  }

  Array<Run> runs_;
  Run* next_run_ = nullptr;
  Run* last_run_ = nullptr;
  Decoded found_;
  std::uint64_t edges_left_ = 0;
};

}  // namespace

OperatorPlanPtr make_operator(ExpandSpec spec) {
  return spec.to_one ? plan_of<ExpandToOne>(std::move(spec)) : plan_of<ExpandToMany>(std::move(spec));
}

}  // namespace sheaf

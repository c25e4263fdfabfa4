#include "exec/path/search_graph.h"

#include <fmt/format.h>

#include <array>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <limits>
#include <numeric>

namespace sheaf::paths {
namespace {

constexpr ElementId null_register = ~ElementId{0};

Direction direction_of(const Hop& hop, Side side) {
  return (hop.direction == Direction::Forward) == (side == Side::Forward) ? Direction::Forward : Direction::Backward;
}

/// Returns whether all costs are finite and not negative.
template <class Number>
SHEAF_INLINE bool add_numbers(const Number* values, const Selection& rows, double* __restrict costs) {
  unsigned faults = 0;
  rows.for_each([&](std::size_t row) {
    const auto cost = static_cast<double>(values[row]);
    costs[row] += cost;
    faults |= static_cast<unsigned>(!(cost >= 0)) | static_cast<unsigned>(cost > std::numeric_limits<double>::max());
  });
  return faults == 0;
}

SHEAF_VECTORIZED bool add_costs(const Vector& values, const Selection& rows, double* costs) {
  if (values.type.id() == TypeId::Int64) return add_numbers(values.data<std::int64_t>(), rows, costs);
  return add_numbers(values.data<double>(), rows, costs);
}

}  // namespace

/// The arcs of the rows that have been prepared, unless `whole` has them all.
struct SearchGraph::Store {
  std::optional<PinnedAdjacency> whole;
  bool may_be_whole = false;
  bool has_costs = false;
  RowSet prepared;
  Array<Row> prepared_rows;
  Array<Row> begins;
  Array<Row> ends;
  Array<Row> to;
  Array<Row> edges;
  Array<double> costs;
};

/// The rows of a layer with registers: for each, a node and the registers' values.
struct SearchGraph::Registers {
  struct Key {
    const Registers* owner;
    [[nodiscard]] std::span<const ElementId> of(Row row) const {
      return std::span(owner->values).subspan(row * owner->width, owner->width);
    }
    std::size_t operator()(Row row) const { return boost::hash_range(of(row).begin(), of(row).end()); }
    bool operator()(Row left, Row right) const { return std::ranges::equal(of(left), of(right)); }
  };

  explicit Registers(std::size_t count) : width(count + 1) {}

  /// The row for the values that were appended last.
  Row intern_last() {
    const auto [known, added] = rows.insert(static_cast<Row>(rows.size()));
    if (!added) values.resize(values.size() - width);
    return *known;
  }

  std::size_t width;
  Array<ElementId> values;
  boost::unordered_flat_set<Row, Key, Key, BudgetAllocator<Row>> rows{0, Key{this}, Key{this}};
};

/// Appends the arcs of some rows to a store: it copies their edges, and then keeps those that pass the formulas.
class SearchGraph::Filler {
 public:
  Filler(SearchGraph& graph, StepId step, Side side)
      : graph_(graph),
        step_id_(step),
        step_(graph.program_.steps[step]),
        transition_(graph.program_.transition_of(step)),
        side_(side),
        near_(side == Side::Forward ? step_.from : step_.to),
        far_(graph.far_layer(step, side)),
        store_(graph.store_of(step, side)),
        keeps_edges_(step_.hop && (graph.needs_.edges || transition_.evaluates)) {}

  void fill(std::span<const Row> rows) {
    constexpr std::size_t prefetch_distance = 8;
    Array<ElementId> nodes(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) nodes[i] = graph_.node({near_, rows[i]});
    const Selection all = Selection::all(static_cast<Row>(rows.size()));
    PinnedAdjacency adjacency;
    if (step_.hop) adjacency = graph_.pin(step_id_, side_, {.ids = nodes.data(), .selected = all, .size = all.size()});

    std::size_t first = 0;
    std::size_t begin = store_.to.size();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (step_.hop && i + prefetch_distance < rows.size()) {
        const Row ahead = adjacency.begin(row_of(nodes[i + prefetch_distance]));
        __builtin_prefetch(adjacency.neighbors + ahead);
        if (adjacency.edges != nullptr) __builtin_prefetch(adjacency.edges + ahead);
      }
      store_.begins[rows[i]] = static_cast<Row>(store_.to.size());
      copy_edges(adjacency, row_of(nodes[i]));
      store_.ends[rows[i]] = static_cast<Row>(store_.to.size());
      if (store_.to.size() - begin < graph_.execution().batch_size && i + 1 < rows.size()) continue;
      graph_.execution().work.cancellation.check();
      if (store_.to.size() >= no_row) throw Error(status::limit_exceeded, "a path search has met over 4 billion edges");
      if (transition_.evaluates && store_.to.size() > begin) evaluate(rows.subspan(first, i + 1 - first), begin);
      first = i + 1;
      begin = store_.to.size();
    }
  }

 private:
  void copy_edges(const Adjacency& adjacency, Row node) {
    if (!step_.hop) return store_.to.push_back(node);
    const std::span list = adjacency.neighbors_of(node);
    const Row begin = adjacency.begin(node);
    const Row end = adjacency.end(node);
    if (!step_.hop->skip_loops) return copy_positions(adjacency, begin, end);
    const auto loops = std::ranges::equal_range(list, node);
    copy_positions(adjacency, begin, begin + static_cast<Row>(loops.begin() - list.begin()));
    copy_positions(adjacency, begin + static_cast<Row>(loops.end() - list.begin()), end);
  }

  void copy_positions(const Adjacency& adjacency, Row begin, Row end) {
    const std::size_t at = store_.to.size();
    store_.to.resize(at + (end - begin));
    std::copy(adjacency.neighbors + begin, adjacency.neighbors + end, store_.to.data() + at);
    if (!keeps_edges_) return;
    store_.edges.resize(store_.to.size());
    if (adjacency.edges != nullptr) {
      std::copy(adjacency.edges + begin, adjacency.edges + end, store_.edges.data() + at);
    } else {
      std::iota(store_.edges.data() + at, store_.edges.data() + store_.edges.size(), begin);
    }
  }

  /// A value of the near vertex for each candidate: its node, or else a register.
  [[nodiscard]] VectorPtr near_values(TypeId type, std::size_t value) const {
    MutableVectorPtr values = make_flat(type, size_);
    for (const Row row : rows_) {
      const ElementId id = value == 0 ? graph_.node({near_, row}) : graph_.values_of({near_, row})[value];
      for (Row at = store_.begins[row] - begin_; at < store_.ends[row] - begin_; ++at) {
        values->data<ElementId>()[at] = id;
        if (id == null_register) values->set_null(at);
      }
    }
    return values;
  }

  [[nodiscard]] VectorPtr widened(TypeId type, TableId table, const Array<Row>& rows) const {
    MutableVectorPtr values = make_flat(type, size_);
    widen_rows(rows.data() + begin_, size_, table, values->data<ElementId>());
    return values;
  }

  VectorPtr elements_at(Action::Place place, Slot slot) {
    if (place == Action::Place::Nowhere) return make_constant(type_of(slot), Value(), size_);
    VectorPtr& known = places_[static_cast<std::size_t>(place)];
    if (known) return known;
    if (place == Action::Place::Edge) return known = widened(TypeId::Edge, step_.edge_table, store_.edges);
    if ((place == Action::Place::From) == (side_ == Side::Forward)) return known = near_values(TypeId::Node, 0);
    return known = widened(TypeId::Node, graph_.program_.layers[far_].table, store_.to);
  }

  [[nodiscard]] TypeId type_of(Slot slot) const {
    return std::ranges::binary_search(graph_.program_.edge_slots, slot) ? TypeId::Edge : TypeId::Node;
  }

  void evaluate(std::span<const Row> rows, std::size_t begin) {
    rows_ = rows;
    begin_ = static_cast<Row>(begin);
    size_ = static_cast<Row>(store_.to.size() - begin);
    places_ = {};
    if (store_.has_costs) {
      store_.costs.resize(store_.to.size());
      std::fill_n(store_.costs.data() + begin, size_, 0);
    }
    Batch batch = graph_.formulas_.make_batch(size_);
    const std::vector<Slot>& registers = graph_.program_.layers[near_].registers;
    for (std::size_t i = 0; i < registers.size(); ++i) {
      batch.columns[registers[i]].vector = near_values(type_of(registers[i]), i + 1);
    }
    Selection& kept = batch.levels[0].active;
    for (const Action& action : transition_.actions) {
      if (kept.empty()) break;
      if (action.is_read) batch.columns[action.index].vector = elements_at(action.place, action.index);
      if (action.kind == Action::Kind::Test) kept = graph_.formulas_.select(action.index, batch);
      if (action.kind == Action::Kind::Cost)
        add_cost(flatten(graph_.formulas_.evaluate(action.index, batch), kept), kept);
    }
    if (graph_.registers_[far_] && !kept.empty()) intern(batch);
    if (kept.size() < size_) keep(kept);
  }

  void add_cost(const VectorPtr& values, const Selection& rows) {
    if (not_null(values, rows).size() < rows.size()) {
      throw Error(status::null_not_allowed, "the COST of an edge is null", graph_.span_,
                  "leave such edges out with a WHERE inside the brackets, or use coalesce");
    }
    if (!add_costs(*values, rows, store_.costs.data() + begin_)) {
      throw Error(status::numeric_out_of_range, "the COST of an edge is negative, infinite or not a number",
                  graph_.span_);
    }
  }

  void intern(const Batch& batch) {
    const Selection& kept = batch.levels[0].active;
    const Layer& layer = graph_.program_.layers[far_];
    std::vector<Decoded> columns;
    for (const Slot slot : layer.registers) columns.push_back(decode(batch.columns[slot].vector, kept));
    Registers& known = *graph_.registers_[far_];
    kept.for_each([&](std::size_t at) {
      Row& far = store_.to[begin_ + at];
      known.values.push_back(element_id(layer.table, far));
      for (const Decoded& column : columns) {
        known.values.push_back(column.is_null(at) ? null_register : column.at<ElementId>(at));
      }
      far = known.intern_last();
    });
    graph_.sizes_[far_] = static_cast<Row>(known.rows.size());
  }

  void keep(const Selection& kept) {
    const auto compact = [&](auto& values) {
      if (values.empty()) return;
      auto* tail = values.data() + begin_;
      kept.for_each([&, out = tail](std::size_t at) mutable { *out++ = tail[at]; });
      values.resize(begin_ + kept.size());
    };
    compact(store_.to);
    compact(store_.edges);
    compact(store_.costs);
    Row passed = 0;
    for (const Row row : rows_) {
      const Row end = store_.ends[row] - begin_;
      store_.begins[row] = begin_ + passed;
      while (passed < kept.size() && kept[passed] < end) ++passed;
      store_.ends[row] = begin_ + passed;
    }
  }

  SearchGraph& graph_;
  StepId step_id_;
  const ProgramStep& step_;
  const Transition& transition_;
  Side side_;
  LayerId near_;
  LayerId far_;
  Store& store_;
  bool keeps_edges_;

  // The candidates in hand: the tail of the store.
  std::span<const Row> rows_;
  Row begin_ = 0;
  Row size_ = 0;
  std::array<VectorPtr, 3> places_;
};

SHEAF_VECTORIZED void widen_rows(const Row* rows, std::size_t count, TableId table, ElementId* __restrict ids) {
  for (std::size_t i = 0; i < count; ++i) ids[i] = element_id(table, rows[i]);
}

SearchGraph::SearchGraph(const SearchSpec& spec, Lane& lane, Formulas& formulas, Needs needs)
    : program_(*spec.program),
      lane_(lane),
      formulas_(formulas),
      needs_(needs),
      may_look_ahead_(spec.two_sided && spec.imports.empty()),
      span_(spec.span),
      views_(2 * program_.steps.size()),
      stores_(views_.size()) {
  for (const Layer& layer : program_.layers) {
    const bool plain = layer.registers.empty();
    sizes_.push_back(plain ? lane.execution.graph.row_limit(TypeId::Node, layer.table) : 0);
    registers_.push_back(plain ? nullptr : std::make_unique<Registers>(layer.registers.size()));
  }
}

SearchGraph::~SearchGraph() = default;

void SearchGraph::forget() {
  for (std::size_t i = 0; i < stores_.size(); ++i) {
    Store* store = stores_[i].get();
    if (store == nullptr || !program_.transition_of(static_cast<StepId>(i / 2)).evaluates) continue;
    store->prepared.clear(store->prepared_rows);
    store->prepared_rows.clear();
    store->to.clear();
    store->edges.clear();
    store->costs.clear();
  }
  for (LayerId layer = 0; layer < registers_.size(); ++layer) {
    if (!registers_[layer]) continue;
    registers_[layer] = std::make_unique<Registers>(program_.layers[layer].registers.size());
    sizes_[layer] = 0;
  }
}

const ElementId* SearchGraph::values_of(Vertex vertex) const {
  const Registers& known = *registers_[vertex.layer];
  return known.values.data() + (vertex.row * known.width);
}

PinnedAdjacency SearchGraph::pin(StepId step, Side side, const ElementRows& nodes) const {
  const Hop hop = program_.steps[step].hop.value_or(Hop{});
  const bool edges = needs_.edges || program_.transition_of(step).evaluates;
  PinnedAdjacency adjacency;
  await(execution(), [&] {
    adjacency = execution().graph.pin_adjacency(hop.edges, direction_of(hop, side),
                                                edges ? AdjacencyPart::Edges : AdjacencyPart::Neighbors, nodes);
  });
  return adjacency;
}

SearchGraph::Store& SearchGraph::store_of(StepId step, Side side) {
  std::unique_ptr<Store>& store = stores_[index_of(step, side)];
  if (store) return *store;
  store = std::make_unique<Store>();
  const Transition& transition = program_.transition_of(step);
  const std::optional<Hop>& hop = program_.steps[step].hop;
  store->has_costs = std::ranges::contains(transition.actions, Action::Kind::Cost, &Action::kind);
  store->may_be_whole = hop && !transition.evaluates && !(hop->skip_loops && needs_.exact_arcs);
  if (hop && execution().graph.has_whole_adjacency(hop->edges, direction_of(*hop, side))) prepare_all(step, side);
  return *store;
}

const Arcs* SearchGraph::prepare_all(StepId step, Side side) {
  Store& store = store_of(step, side);
  if (!store.may_be_whole) return nullptr;
  Arcs& view = views_[index_of(step, side)];
  if (store.whole) return &view;
  const LayerId near = side == Side::Forward ? program_.steps[step].from : program_.steps[step].to;
  const ElementId first = element_id(program_.layers[near].table, 0);
  const Selection all = Selection::all(sizes_[near]);
  const Adjacency& whole =
      store.whole.emplace(pin(step, side, {.ids = &first, .selected = all, .size = all.size(), .consecutive = true}));
  view = {.begins = whole.offsets,
          .ends = whole.offsets != nullptr ? whole.offsets + 1 : nullptr,
          .to = whole.neighbors,
          .edges = whole.edges};
  return &view;
}

const Arcs& SearchGraph::prepare(StepId step, Side side, std::span<const Row> rows) {
  constexpr std::size_t share_worth_all = 64;
  constexpr std::size_t share_worth_filling = 4;
  constexpr std::size_t pinned_at_once = 4096;
  Store& store = store_of(step, side);
  Arcs& view = views_[index_of(step, side)];
  if (store.whole) return view;
  const Row size = sizes_[side == Side::Forward ? program_.steps[step].from : program_.steps[step].to];
  if (store.may_be_whole && store.prepared_rows.size() + rows.size() > size / share_worth_all) {
    return *prepare_all(step, side);
  }

  store.prepared.cover(size);
  store.begins.resize(std::max<std::size_t>(store.begins.size(), size));
  store.ends.resize(store.begins.size());
  const std::size_t known = store.prepared_rows.size();
  for (const Row row : rows) {
    if (store.prepared.insert(row)) store.prepared_rows.push_back(row);
  }
  const bool is_dense = store.prepared_rows.size() > size / share_worth_filling && store.prepared_rows.size() != known;
  if (is_dense && may_look_ahead_ && program_.steps[step].hop) {
    // In the order of the table, edges and their properties are read much faster.
    const auto fresh = std::span(store.prepared_rows).subspan(known);
    for (const Row row : fresh) clear_bit(store.prepared.words(), row);
    store.prepared_rows.resize(known);
    for (Row row = 0; row < size; ++row) {
      if (store.prepared.insert(row)) store.prepared_rows.push_back(row);
    }
    const std::size_t edges = execution().graph.row_limit(TypeId::Edge, program_.steps[step].edge_table);
    store.to.reserve(edges);
    store.edges.reserve(edges);
    if (store.has_costs) store.costs.reserve(edges);
  }
  for (std::span fresh = std::span(store.prepared_rows).subspan(known); !fresh.empty();) {
    const std::size_t count = std::min(fresh.size(), pinned_at_once);
    Filler(*this, step, side).fill(fresh.first(count));
    fresh = fresh.subspan(count);
  }
  view = {.begins = store.begins.data(),
          .ends = store.ends.data(),
          .to = store.to.data(),
          .edges = store.edges.empty() ? nullptr : store.edges.data(),
          .costs = store.has_costs ? store.costs.data() : nullptr};
  return view;
}

bool SearchGraph::is_prepared(Vertex vertex, Side side) const {
  return std::ranges::all_of(steps(vertex.layer, side), [&](StepId step) {
    const Store* store = stores_[index_of(step, side)].get();
    return store != nullptr && (store->whole || store->prepared.contains(vertex.row));
  });
}

void SearchGraph::prepare(std::span<const Vertex> vertices, Side side) {
  Array<Row> rows;
  boost::container::small_vector<LayerId, 8> layers;
  for (const Vertex vertex : vertices) {
    if (layers.empty() || (layers.back() != vertex.layer && !std::ranges::contains(layers, vertex.layer))) {
      layers.push_back(vertex.layer);
    }
  }
  for (const LayerId layer : layers) {
    rows.clear();
    for (const StepId step : steps(layer, side)) {
      if (store_of(step, side).whole) continue;
      for (std::size_t i = rows.empty() ? 0 : vertices.size(); i < vertices.size(); ++i) {
        if (vertices[i].layer == layer) rows.push_back(vertices[i].row);
      }
      prepare(step, side, rows);
    }
  }
}

}  // namespace sheaf::paths

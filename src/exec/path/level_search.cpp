#include "exec/path/level_search.h"

#include <array>
#include <bit>
#include <ranges>

namespace sheaf::paths {
namespace {

constexpr std::size_t rows_per_check = 4096;
constexpr std::size_t prefetch_distance = 8;

void prefetch_arcs(const Arcs& arcs, std::span<const Row> rows, std::size_t index) {
  if (index + prefetch_distance < rows.size())
    __builtin_prefetch(arcs.to + arcs.begin(rows[index + prefetch_distance]));
}

Side opposite(Side side) { return side == Side::Forward ? Side::Backward : Side::Forward; }

}  // namespace

LevelSearch::LevelSearch(SearchGraph& graph, Options options)
    : graph_(graph), program_(graph.program()), options_(options), layers_(program_.layers.size()) {
  is_plain_ = options.admit == Admit::Once && options.keep == Keep::Nothing && !options.counts;
  options_.indexed |= !is_plain_;
  options_.bottom_up &=
      options.admit == Admit::Once && options.keep != Keep::All && !options.counts && !program_.has_registers;
}

void LevelSearch::restart(std::uint64_t count) {
  for (LayerState& layer : layers_) {
    if (layer.size != 0) layer.seen.clear(std::span(layer.rows).first(layer.size));
    layer.size = layer.level_begin = layer.level_end = 0;
  }
  traces_.clear();
  count_ = count;
  depth_ = work_ = 0;
}

void LevelSearch::cover(LayerId layer) {
  LayerState& state = layers_[layer];
  state.seen.cover(graph_.size(layer));
  if (options_.indexed && state.entries.size() < graph_.size(layer)) state.entries.resize(graph_.size(layer));
}

void LevelSearch::make_room(LayerState& layer, std::size_t more) const {
  constexpr std::size_t least_room = 256;
  if (layer.size + more <= layer.rows.size()) return;
  const std::size_t room = std::max(2 * (layer.size + more), least_room);
  layer.rows.resize(room);
  if (options_.counts) layer.weights.resize(room);
  if (options_.admit == Admit::Lengths || options_.admit == Admit::Paths) layer.earlier.resize(room);
  if (options_.keep != Keep::Nothing) layer.traces.resize(room);
}

/// The layer has room for one more entry. Entries from `level_end` on are of the level in the making.
inline void LevelSearch::admit(LayerState& layer, Row row, Weight weight, Trace trace) {
  const bool is_new = layer.seen.insert(row);
  Row entry = is_new || is_plain_ ? 0 : layer.entries[row];
  if (is_new || entry < layer.level_end) {
    Weight earlier = 0;
    if (!is_new) {
      if (options_.admit == Admit::Once) return;
      earlier = add_weights(layer.earlier[entry], options_.admit == Admit::Paths ? layer.weights[entry] : 1);
      if (earlier >= count_) return;
    }
    entry = layer.size++;
    layer.rows[entry] = row;
    if (options_.indexed) layer.entries[row] = entry;
    if (options_.counts) layer.weights[entry] = 0;
    if (!layer.earlier.empty()) layer.earlier[entry] = earlier;
    if (options_.keep != Keep::Nothing) layer.traces[entry] = no_row;
  } else if (options_.keep == Keep::First || is_plain_) {
    return;
  }
  if (options_.counts) layer.weights[entry] = add_weights(layer.weights[entry], weight);
  if (options_.keep == Keep::Nothing) return;
  trace.next = std::exchange(layer.traces[entry], static_cast<Row>(traces_.size()));
  traces_.push_back(trace);
}

void LevelSearch::seed(ElementId node, Weight weight) {
  const auto add = [&](StepId step, Vertex vertex) {
    LayerState& layer = layers_[vertex.layer];
    cover(vertex.layer);
    make_room(layer, 1);
    layer.level_end = 0;
    admit(layer, vertex.row, weight, {.step = step, .edge = 0, .from = no_row, .next = no_row});
    layer.level_end = layer.size;
  };
  if (options_.side == Side::Forward) return graph_.for_each_start(node, add);
  graph_.for_each_end(node, [&](Vertex vertex) { add(0, vertex); });
}

LevelSearch::Frontier LevelSearch::frontier(LayerId layer) const {
  const LayerState& state = layers_[layer];
  return {.first = state.level_begin,
          .rows = std::span(state.rows).subspan(state.level_begin, state.level_end - state.level_begin),
          .weights = options_.counts ? state.weights.data() + state.level_begin : nullptr};
}

bool LevelSearch::is_taken(StepId step) const {
  const Layer& far = program_.layers[graph_.far_layer(step, options_.side)];
  return options_.side == Side::Forward ? depth_ + 1 + far.to_go <= program_.max_length : far.is_entered;
}

std::uint64_t LevelSearch::frontier_arcs() {
  std::uint64_t total = 0;
  for (LayerId layer = 0; layer < layers(); ++layer) {
    const std::span rows = frontier(layer).rows;
    if (rows.empty()) continue;
    for (const StepId step : graph_.steps(layer, options_.side)) {
      if (!is_taken(step)) continue;
      if (program_.transition_of(step).evaluates) {  // Counting would be half the work.
        const ProgramStep& own = program_.steps[step];
        const Row edges = graph_.execution().graph.row_limit(TypeId::Edge, own.edge_table);
        total += rows.size() * (1 + (edges / std::max(graph_.size(layer), Row{1})));
        continue;
      }
      const Arcs arcs = graph_.prepare(step, options_.side, rows);
      for (const Row row : rows) total += arcs.end(row) - arcs.begin(row);
    }
  }
  return total;
}

Weight LevelSearch::count_next() {
  Weight total = 0;
  for (LayerId layer = 0; layer < layers(); ++layer) {
    const Frontier from = frontier(layer);
    for (const StepId step : graph_.steps(layer, Side::Forward)) {
      if (from.rows.empty() || !program_.layers[program_.steps[step].to].accepts) continue;
      const Arcs arcs = graph_.prepare(step, Side::Forward, from.rows);
      for (std::size_t i = 0; i < from.rows.size(); ++i) {
        total =
            add_weights(total, multiply_weights(from.weights[i], arcs.end(from.rows[i]) - arcs.begin(from.rows[i])));
      }
    }
  }
  return total;
}

/// Every neighbour is written, and kept only if new, so that the loop has no branch on the data.
void LevelSearch::follow_plainly(const Arcs& arcs, std::span<const Row> rows, LayerState& to) {
  std::uint64_t* seen = to.seen.words();
  const Row first = to.size;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    prefetch_arcs(arcs, rows, i);
    const std::span list(arcs.to + arcs.begin(rows[i]), arcs.to + arcs.end(rows[i]));
    work_ += list.size();
    if (to.size + list.size() > to.rows.size()) make_room(to, list.size());
    Row* out = to.rows.data() + to.size;
    for (const Row far : list) {
      const std::uint64_t word = seen[far / 64];
      seen[far / 64] = word | (std::uint64_t{1} << (far % 64));
      *out = far;
      out += (~word >> (far % 64)) & 1U;
    }
    to.size = static_cast<Row>(out - to.rows.data());
  }
  for (Row entry = first; options_.indexed && entry < to.size; ++entry) to.entries[to.rows[entry]] = entry;
}

void LevelSearch::follow_counting(const Arcs& arcs, const Frontier& from, LayerState& to) {
  std::uint64_t* seen = to.seen.words();
  Row* entries = to.entries.data();
  for (std::size_t i = 0; i < from.rows.size(); ++i) {
    prefetch_arcs(arcs, from.rows, i);
    const std::span list(arcs.to + arcs.begin(from.rows[i]), arcs.to + arcs.end(from.rows[i]));
    work_ += list.size();
    if (to.size + list.size() > to.rows.size()) make_room(to, list.size());
    const Weight weight = from.weights[i];
    Weight* weights = to.weights.data();
    for (const Row far : list) {
      if (test_bit(seen, far)) {
        weights[entries[far]] = add_weights(weights[entries[far]], weight);
        continue;
      }
      set_bit(seen, far);
      entries[far] = to.size;
      to.rows[to.size] = far;
      weights[to.size++] = weight;
    }
  }
}

void LevelSearch::follow(StepId step, LayerId from) {
  const LayerId far = graph_.far_layer(step, options_.side);
  LayerState& to = layers_[far];
  const LayerState& near = layers_[from];
  // The frontier is copied, as the layer's own arrays may grow meanwhile.
  std::array<Row, rows_per_check> row_copy;        // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<Weight, rows_per_check> weight_copy;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (Row first = near.level_begin; first < near.level_end; first += rows_per_check) {
    graph_.execution().work.cancellation.check();
    const std::span rows = std::span(row_copy).first(std::min<std::size_t>(near.level_end - first, rows_per_check));
    std::copy_n(near.rows.data() + first, rows.size(), rows.data());
    if (options_.counts) std::copy_n(near.weights.data() + first, rows.size(), weight_copy.data());
    const Arcs arcs = graph_.prepare(step, options_.side, rows);
    cover(far);
    if (is_plain_) {
      follow_plainly(arcs, rows, to);
      continue;
    }
    if (options_.admit == Admit::Always) {
      follow_counting(arcs, {.rows = rows, .weights = weight_copy.data()}, to);
      continue;
    }
    const bool only_new = options_.keep == Keep::First;
    const std::uint64_t* seen = to.seen.words();
    for (Row i = 0; i < rows.size(); ++i) {
      prefetch_arcs(arcs, rows, i);
      const Row end = arcs.end(rows[i]);
      work_ += end - arcs.begin(rows[i]);
      make_room(to, end - arcs.begin(rows[i]));
      for (Row at = arcs.begin(rows[i]); at < end; ++at) {
        if (only_new && test_bit(seen, arcs.to[at])) continue;
        admit(to, arcs.to[at], options_.counts ? weight_copy[i] : 1,
              {.step = step, .edge = arcs.edge(at), .from = first + i, .next = no_row});
      }
    }
  }
}

/// Appends, without marking them, the rows not yet seen that have a seen neighbour, which must be in the frontier.
void LevelSearch::find_parents(LayerId layer) {
  struct Way {
    StepId step;
    Arcs arcs;
    const LayerState* near;
    const std::uint64_t* seen;
  };
  const Side back = opposite(options_.side);
  boost::container::small_vector<Way, 4> ways;
  for (const StepId step : graph_.steps(layer, back)) {
    LayerState& near = layers_[graph_.far_layer(step, back)];
    if (program_.steps[step].hop && near.level_begin != near.level_end && is_taken(step)) {
      ways.push_back({step, graph_.arcs(step, back), &near, near.seen.words()});
    }
  }
  if (ways.empty()) return;
  cover(layer);
  LayerState& state = layers_[layer];
  const Row size = graph_.size(layer);
  make_room(state, size - state.size);
  const auto search = [&](Row row) {
    for (const Way& way : ways) {
      for (Row at = way.arcs.begin(row), end = way.arcs.end(row); at < end; ++at) {
        const Row parent = way.arcs.to[at];
        if (!test_bit(way.seen, parent)) continue;
        if (options_.keep == Keep::First) {
          state.traces[state.size] = static_cast<Row>(traces_.size());
          traces_.push_back(
              {.step = way.step, .edge = way.arcs.edge(at), .from = way.near->entries[parent], .next = no_row});
        }
        state.rows[state.size++] = row;
        return;
      }
    }
  };
  for (Row first = 0; first < size; first += 64) {
    if (first % (16 * rows_per_check) == 0) graph_.execution().work.cancellation.check();
    std::uint64_t unseen = ~state.seen.words()[first / 64];
    if (size - first < 64) unseen &= (std::uint64_t{1} << (size - first)) - 1;
    for (; unseen != 0; unseen &= unseen - 1) search(first + static_cast<Row>(std::countr_zero(unseen)));
  }
  work_ += size;
}

bool LevelSearch::try_bottom_up() {
  // In units of one arc followed from the top.
  constexpr double cost_per_row = 8;
  constexpr std::size_t largest_likely_degree = 256;
  double unseen = 0;
  double edges = 0;
  std::size_t frontier_rows = 0;
  for (LayerId layer = 0; layer < layers(); ++layer) {
    const std::size_t rows = frontier(layer).rows.size();
    frontier_rows += rows;
    if (rows == 0) continue;
    for (const StepId step : graph_.steps(layer, options_.side)) {
      if (!is_taken(step)) continue;
      if (program_.transition_of(step).evaluates) return false;
      const LayerId far = graph_.far_layer(step, options_.side);
      unseen += graph_.size(far) - layers_[far].size;
      edges += graph_.execution().graph.row_limit(TypeId::Edge, program_.steps[step].edge_table);
    }
  }
  if (static_cast<double>(frontier_rows * largest_likely_degree) < unseen) return false;
  const auto arcs = static_cast<double>(frontier_arcs());
  if (std::min(unseen * edges / std::max(arcs, 1.0), edges) + (unseen * cost_per_row) >= 1.5 * arcs) return false;

  for (LayerId layer = 0; layer < layers(); ++layer) {
    for (const StepId step : graph_.steps(layer, options_.side)) {
      const bool is_used = !frontier(layer).rows.empty() && is_taken(step);
      if (is_used && graph_.prepare_all(step, opposite(options_.side)) == nullptr) return false;
    }
  }
  for (LayerId layer = 0; layer < layers(); ++layer) find_parents(layer);
  for (LayerState& layer : layers_) {
    for (Row entry = layer.level_end; entry < layer.size; ++entry) {
      layer.seen.insert(layer.rows[entry]);
      if (options_.indexed) layer.entries[layer.rows[entry]] = entry;
    }
  }
  return true;
}

bool LevelSearch::advance() {
  const bool forgets = options_.admit == Admit::Always;
  for (LayerState& layer : layers_) {
    if (forgets && layer.size != 0) layer.seen.clear(std::span(layer.rows).first(layer.size));
  }
  if (!options_.bottom_up || !try_bottom_up()) {
    for (LayerId layer = 0; layer < layers(); ++layer) {
      if (layers_[layer].level_begin == layers_[layer].level_end) continue;
      for (const StepId step : graph_.steps(layer, options_.side)) {
        if (is_taken(step)) follow(step, layer);
      }
    }
  }
  ++depth_;
  bool found = false;
  for (LayerState& layer : layers_) {
    if (forgets && layer.level_end != 0) {
      std::shift_left(layer.rows.data(), layer.rows.data() + layer.size, layer.level_end);
      std::shift_left(layer.weights.data(), layer.weights.data() + layer.size, layer.level_end);
      layer.size -= std::exchange(layer.level_end, 0);
    }
    layer.level_begin = std::exchange(layer.level_end, layer.size);
    found |= layer.level_begin != layer.level_end;
  }
  return found;
}

void LevelSearch::Tracer::start(LayerId layer, Row entry) {
  choices_.assign(1, {layer, entry, search_.layers_[layer].traces[entry]});
  descend();
}

void LevelSearch::Tracer::descend() {
  while (true) {
    const Trace& trace = search_.traces_[choices_.back().trace];
    if (trace.from == no_row) return;
    const LayerId layer = search_.graph_.far_layer(trace.step, opposite(search_.options_.side));
    choices_.push_back({layer, trace.from, search_.layers_[layer].traces[trace.from]});
  }
}

bool LevelSearch::Tracer::next() {
  for (; !choices_.empty(); choices_.pop_back()) {
    Row& trace = choices_.back().trace;
    trace = search_.traces_[trace].next;
    if (trace == no_row) continue;
    descend();
    return true;
  }
  return false;
}

void LevelSearch::Tracer::append_legs(std::vector<Leg>& legs) const {
  const auto append = [&](const Choice& arc, const Choice& end) {
    const Trace& trace = search_.traces_[arc.trace];
    const Row row = search_.layers_[end.layer].rows[end.entry];
    legs.push_back({.step = trace.step, .edge = trace.edge, .node = search_.graph_.node({end.layer, row})});
  };
  if (search_.options_.side == Side::Forward) {
    for (const Choice& choice : choices_ | std::views::reverse) append(choice, choice);
  } else {
    for (std::size_t i = 1; i < choices_.size(); ++i) append(choices_[i - 1], choices_[i]);
  }
}

Distances::Distances(SearchGraph& graph)
    : search_(graph, {.side = Side::Backward, .indexed = true}),
      max_length_(graph.program().max_length),
      depths_(graph.program().layers.size()) {}

void Distances::measure(ElementId target) {
  search_.restart();
  search_.seed(target);
  for (Array<Row>& depths : depths_) depths.clear();
  do {
    known_ = search_.depth();
    for (LayerId layer = 0; layer < search_.layers(); ++layer) {
      depths_[layer].resize(depths_[layer].size() + search_.frontier(layer).rows.size(), static_cast<Row>(known_));
    }
    if (known_ >= max_length_ / 2) return;
  } while (search_.advance());
  known_ = no_bound;
}

}  // namespace sheaf::paths

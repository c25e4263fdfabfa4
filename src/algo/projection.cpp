#include "algo/projection.h"

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <mutex>
#include <numeric>

#include "algo/reading.h"

namespace sheaf::algo {
namespace {

bool is_same(const Hop& left, const Hop& right) {
  return left.edges == right.edges && left.direction == right.direction && left.skip_loops == right.skip_loops;
}

Hop hop_over(const GraphSchema& schema, TableId edges, Direction direction) {
  const EdgeTable& table = schema.edges[edges];
  return {.edges = edges, .direction = direction, .from = table.from(direction), .to = table.to(direction)};
}

}  // namespace

VectorPtr Arcs::edge_vector(Row begin, Row end) const {
  const MutableVectorPtr result = make_flat(TypeId::Edge, end - begin);
  ElementId* const out = result->data<ElementId>();
  if (ids != nullptr) {
    std::copy(ids + begin, ids + end, out);
  } else if (rows != nullptr) {
    std::transform(rows + begin, rows + end, out, [own = table](Row row) { return element_id(own, row); });
  } else {
    std::iota(out, out + (end - begin), element_id(table, begin));
  }
  return result;
}

struct Projection::State {
  struct KnownArcs {
    std::vector<Hop> hops;
    bool with_edges = false;
    Arcs arcs;
  };

  /// Waits for the thread that is making a form, and can be cancelled meanwhile.
  std::unique_lock<std::recursive_timed_mutex> lock() {
    std::unique_lock held(mutex, std::try_to_lock);
    while (!held.owns_lock() && !held.try_lock_until(std::chrono::system_clock::now() + Cancellation::monitor_period)) {
      execution.work.cancellation.check();
    }
    return held;
  }

  Execution execution;  // A lane's own may end before the projection does.
  GraphFilter filter;
  std::recursive_timed_mutex mutex;
  std::optional<NodeNumbers> nodes;
  std::list<KnownArcs> arcs;
  std::map<std::pair<const Arcs*, std::string>, Buffer> weights;
  std::map<std::pair<const Row*, const double*>, Array<double>> running_sums;
  std::map<Way, Lists> distinct;
};

std::shared_ptr<const Projection> Projection::of(const Execution& execution, const GraphFilter& filter) {
  // A statement is known by its Cancellation.
  struct Entry {
    const GraphSnapshot* graph;
    const Cancellation* statement;
    GraphFilter filter;
    std::weak_ptr<const Projection> projection;
  };
  static std::mutex mutex;
  static std::vector<Entry> in_use;

  std::shared_ptr<const Projection> projection;
  {
    const std::scoped_lock lock(mutex);
    std::erase_if(in_use, [](const Entry& entry) { return entry.projection.expired(); });
    for (const Entry& entry : in_use) {
      if (entry.graph != &execution.graph || entry.statement != &execution.work.cancellation) continue;
      if (!projection && entry.filter == filter) projection = entry.projection.lock();
    }
    if (!projection) {
      projection = std::make_shared<Projection>(execution, filter, Key());
      in_use.push_back({&execution.graph, &execution.work.cancellation, filter, projection});
    }
  }
  State& state = *projection->state_;
  const auto lock = state.lock();
  if (!state.nodes) state.nodes = number_nodes(execution, filter.nodes);
  return projection;
}

Projection::Projection(const Execution& execution, GraphFilter filter, Key /*key*/)
    : state_(std::make_unique<State>(Execution{.work = execution.work, .graph = execution.graph}, std::move(filter))) {}

Projection::~Projection() = default;

const WorkContext& Projection::work() const { return state_->execution.work; }
const GraphSnapshot& Projection::graph() const { return state_->execution.graph; }
const NodeNumbers& Projection::nodes() const { return *state_->nodes; }

std::vector<Hop> Projection::hops(Way way) const {
  const GraphSchema& schema = graph().schema();
  std::vector<Hop> found;
  for (TableId id = 0; id < schema.edges.size(); ++id) {
    const EdgeTable& table = schema.edges[id];
    if (table.live_rows() == 0 || !may_have(table, state_->filter.edges)) continue;
    if (nodes().tables()[table.source].count == 0 || nodes().tables()[table.destination].count == 0) continue;
    const bool both = table.undirected || way == Way::Both;
    if (both || way == Way::Out) found.push_back(hop_over(schema, id, Direction::Forward));
    if (both || way == Way::In) {
      found.push_back(hop_over(schema, id, Direction::Backward));
      found.back().skip_loops = both && table.source == table.destination && table.self_loops != 0;
    }
  }
  return found;
}

bool Projection::is_undirected() const {
  return std::ranges::all_of(hops(Way::Out),
                             [&](const Hop& hop) { return graph().schema().edges[hop.edges].undirected; });
}

const Arcs& Projection::arcs(std::span<const Hop> hops, bool with_edges) const {
  const auto lock = state_->lock();
  for (const State::KnownArcs& known : state_->arcs) {
    if (std::ranges::equal(known.hops, hops, is_same) && (known.with_edges || !with_edges)) {
      return known.arcs;
    }
  }
  state_->arcs.push_back({.hops = {hops.begin(), hops.end()},
                          .with_edges = with_edges,
                          .arcs = read_arcs(state_->execution, nodes(), hops, state_->filter.edges, with_edges)});
  return state_->arcs.back().arcs;
}

const Arcs& Projection::arcs(Way way, bool with_edges) const { return arcs(hops(way), with_edges); }

const Arcs& Projection::arcs(Direction direction, bool with_edges) const {
  std::vector<Hop> one_way;
  for (const Hop& hop : hops(Way::Out)) {
    if (hop.direction == Direction::Forward) one_way.push_back(hop_over(graph().schema(), hop.edges, direction));
  }
  return arcs(one_way, with_edges);
}

const double* Projection::weights(const Arcs& arcs, const std::string& property) const {
  const auto lock = state_->lock();
  Buffer& known = state_->weights[{&arcs, property}];
  if (!known) known = read_weights(state_->execution, arcs, property);
  return known.as<double>();
}

const double* Projection::running_sums(const WeightedLists& arcs) const {
  const auto lock = state_->lock();
  Array<double>& known = state_->running_sums[{arcs.offsets, arcs.weights}];
  if (!known.empty()) return known.data();
  Array<double> sums(arcs.size());
  for_ranges(work(), arcs, [&](Node begin, Node end, unsigned /*lane*/) {
    for (Node node = begin; node < end; ++node) {
      std::partial_sum(arcs.weights + arcs.begin(node), arcs.weights + arcs.end(node), sums.data() + arcs.begin(node));
    }
  });
  known = std::move(sums);
  return known.data();
}

const Lists& Projection::distinct(Way way) const {
  const auto lock = state_->lock();
  if (const auto known = state_->distinct.find(way); known != state_->distinct.end()) return known->second;
  Lists lists = way == Way::Both ? unite(work(), arcs(Direction::Forward), &arcs(Direction::Backward))
                                 : unite(work(), arcs(way), nullptr);
  return state_->distinct.emplace(way, std::move(lists)).first->second;
}

}  // namespace sheaf::algo

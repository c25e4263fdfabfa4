// The names, options and columns of the native algorithms.

#include "algo/algorithms.h"

#include <algorithm>
#include <numeric>

#include "algo/algorithm_run.h"
#include "algo/kernels.h"

namespace sheaf::algo {
namespace {

/// The values of a column for the result's rows from `begin` up to `end`.
using Column = std::function<VectorPtr(Row begin, Row end)>;

/// A result with a row for each node, given again for each row of the arguments.
class NodeRows final : public Algorithm {
 public:
  NodeRows(const Call& call, std::vector<Column> columns)
      : nodes_(call.graph.size()), batch_size_(call.batch_size), columns_(std::move(columns)) {}

  void start(std::span<const Array<Node>> /*nodes*/, const Selection& rows) override {
    rows_ = rows;
    row_ = sent_ = 0;
  }

  std::optional<ProcedureRows> next() override {
    if (row_ == rows_.size() || nodes_ == 0) return std::nullopt;
    const Row size = std::min(batch_size_, nodes_ - sent_);
    ProcedureRows batch{.size = size, .parents = repeat_parent(rows_[row_], size)};
    for (const Column& column : columns_) batch.columns.push_back(column(sent_, sent_ + size));
    sent_ += size;
    if (sent_ == nodes_) {
      sent_ = 0;
      ++row_;
    }
    return batch;
  }

 private:
  Row nodes_;
  Row batch_size_;
  std::vector<Column> columns_;
  Selection rows_;
  Row row_ = 0;
  Row sent_ = 0;
};

template <class T>
Column column_of(Array<T> values) {
  const Buffer all = Buffer::adopt(std::move(values));
  return [all](Row begin, Row end) {
    constexpr bool is_float = std::is_floating_point_v<T>;
    MutableVectorPtr part = make_flat(is_float ? TypeId::Float64 : TypeId::Int64, end - begin);
    std::copy(all.as<T>() + begin, all.as<T>() + end, part->data<std::conditional_t<is_float, double, std::int64_t>>());
    return part;
  };
}

template <class T>
std::unique_ptr<Algorithm> by_node(const Call& call, Array<T> values) {
  const Column nodes = [&numbers = call.graph.nodes()](Row begin, Row end) { return numbers.vector(begin, end); };
  return std::make_unique<NodeRows>(call, std::vector{nodes, column_of(std::move(values))});
}

std::unique_ptr<Algorithm> scc(const Call& call) {
  return by_node(call, strong_components(call.graph.work(), call.graph.arcs(Way::Out), call.graph.arcs(Way::In)));
}

template <auto Method>
std::unique_ptr<Algorithm> communities(const Call& call) {
  const CommunitySettings settings{.resolution = call.options.number("resolution", 1, 0),
                                   .random = Random(call.options.seed())};
  const WeightedLists forward = call.weighted_arcs(Direction::Forward);
  return by_node(call, Method(call.graph.work(), forward, call.weighted_arcs(Direction::Backward), settings));
}

std::unique_ptr<Algorithm> triangles(const Call& call) {
  return by_node(call, count_triangles(call.graph.work(), call.graph.simple()));
}

std::unique_ptr<Algorithm> clustering_coefficient(const Call& call) {
  const Projection& graph = call.graph;
  const bool directed = call.options.flag("directed", false);
  const Lists& simple = graph.simple();
  const Array<std::int64_t> links =
      directed ? count_neighbor_arcs(graph.work(), simple, graph.arcs(Way::Out), graph.arcs(Way::In))
               : count_triangles(graph.work(), simple);
  Array<double> coefficients(graph.size());
  for_ranges(graph.work(), graph.size(), [&](Node begin, Node end, unsigned /*lane*/) {
    for (Node node = begin; node < end; ++node) {
      const double degree = std::max<Row>(simple.degree(node), 2);
      coefficients[node] = static_cast<double>(links[node]) * (directed ? 1 : 2) / (degree * (degree - 1));
    }
  });
  return by_node(call, std::move(coefficients));
}

std::unique_ptr<Algorithm> kcore(const Call& call) {
  return by_node(call, core_numbers(call.graph.work(), call.graph.simple()));
}

std::unique_ptr<Algorithm> betweenness_scores(const Call& call) {
  const Projection& graph = call.graph;
  const Way way = call.options.direction(Way::Out);
  const bool normalized = call.options.flag("normalized", false);
  const auto samples = std::min<std::int64_t>(call.options.integer("samples", graph.size(), 1), graph.size());
  Random random(call.options.seed());
  const WeightedLists arcs = call.weighted_arcs(way);
  if (arcs.weights != nullptr && std::ranges::contains(std::span(arcs.weights, arcs.size()), 0.0)) {
    throw Error(status::numeric_out_of_range, "algo.betweenness() needs weights above 0, and an edge has the weight 0");
  }
  Array<Node> sources(graph.size());
  std::ranges::iota(sources, 0);
  if (samples < graph.size()) random.shuffle(sources);
  sources.resize(samples);
  Array<double> scores = betweenness(graph.work(), arcs, sources);

  const double nodes = graph.size();
  double pairs_per_unit = way == Way::Both || graph.is_undirected() ? 2 : 1;
  if (normalized) pairs_per_unit = std::max((nodes - 1) * (nodes - 2), 1.0);
  for (double& score : scores) score = score * (nodes / static_cast<double>(samples)) / pairs_per_unit;
  return by_node(call, std::move(scores));
}

std::unique_ptr<Algorithm> topological_sort(const Call& call) {
  const Projection& graph = call.graph;
  const Way way = call.options.direction(Way::Out);
  if (way == Way::Both) call.options.refuse("direction", "'out' or 'in'");
  Array<Row> depths = topological_depths(graph.work(), graph.arcs(way), graph.arcs(reverse(way)));
  const Lists levels = members_of(depths, depths.empty() ? 0 : std::ranges::max(depths) + 1);
  for (Row depth = 0; depth < levels.nodes; ++depth) {
    std::fill_n(depths.data() + levels.begin(depth), levels.degree(depth), depth);
  }
  const Column nodes = [levels, &numbers = graph.nodes()](Row begin, Row end) {
    return numbers.vector(std::span(levels.neighbors + begin, end - begin));
  };
  const Column positions = [](Row begin, Row end) {
    const MutableVectorPtr part = make_flat(TypeId::Int64, end - begin);
    std::iota(part->data<std::int64_t>(), part->data<std::int64_t>() + part->size, std::int64_t{begin});
    return part;
  };
  return std::make_unique<NodeRows>(call, std::vector{nodes, positions, column_of(std::move(depths))});
}

}  // namespace
}  // namespace sheaf::algo

void sheaf::add_native_algorithms(std::vector<Procedure>& procedures) {
  using namespace algo;
  const auto add = [&](AlgorithmDescription description) {
    procedures.push_back(make_procedure(std::move(description)));
  };
  const auto integer = [](const char* name) { return Field{name, TypeId::Int64}; };
  const auto real = [](const char* name) { return Field{name, TypeId::Float64}; };
  const Field node{"node", TypeId::Node};
  const Field walk{"walk", Type::list(TypeId::Node)};
  const std::vector<std::string> community_options{"weight", "resolution", "seed"};
  const std::vector<std::string> walk_options{"direction", "weight", "steps", "walks", "seed"};

  add({.name = "algo.scc",
       .description = "The strongly connected component of each node.",
       .results = {node, integer("component")},
       .set_up = scc});
  add({.name = "algo.louvain",
       .description = "Communities of high modularity, by the Louvain method.",
       .options = community_options,
       .results = {node, integer("community")},
       .set_up = communities<louvain>});
  add({.name = "algo.leiden",
       .description = "Connected communities of high modularity, by the Leiden method.",
       .options = community_options,
       .results = {node, integer("community")},
       .set_up = communities<leiden>});
  add({.name = "algo.triangles",
       .description = "The triangles at each node of the simple undirected graph.",
       .results = {node, integer("triangles")},
       .set_up = triangles});
  add({.name = "algo.clustering_coefficient",
       .description = "The share of the pairs of each node's neighbours that an edge joins.",
       .options = {"directed"},
       .results = {node, real("coefficient")},
       .set_up = clustering_coefficient});
  add({.name = "algo.kcore",
       .description = "The core number of each node of the simple undirected graph.",
       .results = {node, integer("core")},
       .set_up = kcore});
  add({.name = "algo.betweenness",
       .description = "How many shortest paths pass through each node, exactly or from a sample.",
       .options = {"direction", "weight", "samples", "seed", "normalized"},
       .results = {node, real("score")},
       .set_up = betweenness_scores});
  add({.name = "algo.jaccard",
       .description = "The Jaccard similarity of the neighbours of two nodes.",
       .nodes = {"a", "b"},
       .options = {"direction"},
       .results = {real("similarity")},
       .set_up = jaccard_of_pairs});
  add({.name = "algo.jaccard_top",
       .description = "For each node, the others whose neighbours are most like its own.",
       .options = {"direction", "top"},
       .results = {node, {"other", TypeId::Node}, real("similarity")},
       .set_up = jaccard_top});
  add({.name = "algo.topological_sort",
       .description = "The nodes in an order in which every edge leads forward.",
       .options = {"direction"},
       .results = {node, integer("position"), integer("depth")},
       .set_up = topological_sort});
  add({.name = "algo.random_walks",
       .description = "Random walks from each node.",
       .options = walk_options,
       .results = {node, walk},
       .set_up = walks_from_all});
  add({.name = "algo.random_walk",
       .description = "Random walks from one node.",
       .nodes = {"start"},
       .options = walk_options,
       .results = {walk},
       .set_up = walks_from_given});
}

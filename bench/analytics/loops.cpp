// What the procedures of procedures.gql would be as tuned C++: the same rounds, over 32-bit adjacency arrays.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

using Node = uint32_t;

struct Adjacency {
  const uint32_t* offsets;
  const Node* neighbours;
  const double* weights;

  uint32_t degree(Node node) const { return offsets[node + 1] - offsets[node]; }
  std::span<const Node> of(Node node) const { return {neighbours + offsets[node], degree(node)}; }
};

struct Graph {
  uint32_t nodes;
  Adjacency out;
  Adjacency in;
};

namespace {

using Bits = std::vector<uint64_t>;

constexpr auto kRelaxed = std::memory_order_relaxed;

template <class T>
std::unique_ptr<T[]> filled(Node nodes, T value) {
  auto values = std::make_unique_for_overwrite<T[]>(nodes);
#pragma omp parallel for
  for (Node node = 0; node < nodes; ++node) values[node] = value;
  return values;
}

bool has(const Bits& bits, Node node) { return (bits[node / 64] >> (node % 64) & 1) != 0; }

void for_each_bit(size_t word, uint64_t bits, auto visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<Node>(word * 64 + std::countr_zero(bits)));
}

// Replaces the frontier by the nodes that it reaches first, and returns the number of their edges.
int64_t search_forward(const Graph& graph, std::vector<Node>& frontier, int64_t edges, int32_t* depths, int32_t depth) {
  std::vector<Node> next;
  int64_t next_edges = 0;
  const bool shared = edges > 16384;
#pragma omp parallel if (shared) reduction(+ : next_edges)
  {
    std::vector<Node> found;
    found.reserve(2 * frontier.size());
#pragma omp for schedule(guided, 16) nowait
    for (size_t place = 0; place < frontier.size(); ++place) {
      const Node ahead = frontier[std::min(place + 8, frontier.size() - 1)];
      __builtin_prefetch(graph.out.of(ahead).data());
      __builtin_prefetch(depths + ahead);
      for (const Node neighbour : graph.out.of(frontier[place])) {
        const std::atomic_ref slot(depths[neighbour]);
        if (slot.load(kRelaxed) >= 0) continue;
        // Two threads may both list a node, which costs less than keeping them from it.
        slot.store(depth, kRelaxed);
        found.push_back(neighbour);
        next_edges += graph.out.degree(neighbour);
      }
    }
#pragma omp critical
    next.insert(next.end(), found.begin(), found.end());
  }
  frontier = std::move(next);
  return next_edges;
}

// The same step, taken by each node that is not yet reached. Returns the size of the new frontier.
int64_t search_backward(const Graph& graph, Bits& frontier, int32_t* depths, int32_t depth) {
  Bits next(frontier.size());
  int64_t found = 0;
#pragma omp parallel for schedule(dynamic, 1024) reduction(+ : found)
  for (Node node = 0; node < graph.nodes; ++node) {
    if (depths[node] >= 0) continue;
    for (const Node neighbour : graph.in.of(node)) {
      if (!has(frontier, neighbour)) continue;
      depths[node] = depth;
      next[node / 64] |= uint64_t{1} << (node % 64);
      ++found;
      break;
    }
  }
  frontier = std::move(next);
  return found;
}

// Rounds in which each node that changed offers its value, as it was when the round began, to its neighbours, who keep
// the least. A round with many edges pulls; one with few pushes.
template <class T, size_t Sides>
void spread_least(Node nodes, const std::array<Adjacency, Sides>& forward, const std::array<Adjacency, Sides>& backward,
                  T* values, Bits changed, auto offer) {
  const auto before = filled(nodes, std::numeric_limits<T>::max());
  Bits frontier(changed.size());
  const int64_t all_edges = int64_t{forward[0].offsets[nodes]} * Sides;
  const auto push = [&](Node node) {
    const T value = before[node];
    for (const Adjacency side : forward) {
      for (uint32_t edge = side.offsets[node], end = side.offsets[node + 1]; edge < end; ++edge) {
        const Node neighbour = side.neighbours[edge];
        const T offered = offer(value, side, edge);
        const std::atomic_ref slot(values[neighbour]);
        T held = slot.load(kRelaxed);
        if (offered >= held) continue;
        while (offered < held && !slot.compare_exchange_weak(held, offered, kRelaxed)) {
        }
        const std::atomic_ref word(changed[neighbour / 64]);
        const uint64_t bit = uint64_t{1} << (neighbour % 64);
        if ((word.load(kRelaxed) & bit) == 0) word.fetch_or(bit, kRelaxed);
      }
    }
  };
  const auto pull = [&](Node node) {
    T least = values[node];
    for (const Adjacency side : backward) {
      for (uint32_t edge = side.offsets[node], end = side.offsets[node + 1]; edge < end; ++edge) {
        least = std::min(least, offer(before[side.neighbours[edge]], side, edge));
      }
    }
    changed[node / 64] |= uint64_t{least < values[node]} << (node % 64);
    values[node] = least;
  };
  while (true) {
    std::swap(frontier, changed);
    int64_t edges = 0;
#pragma omp parallel for schedule(static, 64) reduction(+ : edges)
    for (size_t word = 0; word < frontier.size(); ++word) {
      changed[word] = 0;
      for_each_bit(word, frontier[word], [&](Node node) {
        before[node] = values[node];
        for (const Adjacency& side : forward) edges += side.degree(node);
      });
    }
    if (edges == 0) return;
    if (edges > all_edges / 3) {
#pragma omp parallel for schedule(dynamic, 1024)
      for (Node node = 0; node < nodes; ++node) pull(node);
    } else {
#pragma omp parallel for schedule(dynamic, 128)
      for (size_t word = 0; word < frontier.size(); ++word) for_each_bit(word, frontier[word], push);
    }
  }
}

}  // namespace

extern "C" {

// Writes the sum of the squares of the scores, and the highest score.
void pagerank(const Graph& graph, Node iterations, double* answer) {
  constexpr double kDamping = 0.85;
  const auto scores = filled(graph.nodes, 1.0 / graph.nodes);
  const auto shares = std::make_unique_for_overwrite<double[]>(graph.nodes);
  for (Node iteration = 0; iteration < iterations; ++iteration) {
    double dangling = 0;
#pragma omp parallel for simd reduction(+ : dangling)
    for (Node node = 0; node < graph.nodes; ++node) {
      const uint32_t degree = graph.out.degree(node);
      dangling += degree == 0 ? scores[node] : 0;
      shares[node] = scores[node] / std::max(degree, 1U);
    }
    const double base = (1 - kDamping + kDamping * dangling) / graph.nodes;
#pragma omp parallel for schedule(dynamic, 4096)
    for (Node node = 0; node < graph.nodes; ++node) {
      double received = 0;
      for (const Node neighbour : graph.in.of(node)) received += shares[neighbour];
      scores[node] = base + kDamping * received;
    }
  }
  double squares = 0;
  double highest = 0;
#pragma omp parallel for simd reduction(+ : squares) reduction(max : highest)
  for (Node node = 0; node < graph.nodes; ++node) {
    squares += scores[node] * scores[node];
    highest = std::max(highest, scores[node]);
  }
  answer[0] = squares;
  answer[1] = highest;
}

// Direction-optimizing, after Beamer, Asanovic and Patterson. Writes the number of nodes reached and their total depth.
void bfs(const Graph& graph, Node source, double* answer) {
  const auto depths = filled<int32_t>(graph.nodes, -1);
  depths[source] = 0;
  std::vector<Node> frontier{source};
  int64_t edges = graph.out.degree(source);
  for (int32_t depth = 1; !frontier.empty();) {
    if (edges < graph.out.offsets[graph.nodes] / 15) {
      edges = search_forward(graph, frontier, edges, depths.get(), depth++);
      continue;
    }
    Bits bits((graph.nodes + 63) / 64);
    for (const Node node : frontier) bits[node / 64] |= uint64_t{1} << (node % 64);
    while (search_backward(graph, bits, depths.get(), depth++) > graph.nodes / 18) {
    }
    frontier.clear();
    edges = 0;
    for (size_t word = 0; word < bits.size(); ++word) {
      for_each_bit(word, bits[word], [&](Node node) {
        frontier.push_back(node);
        edges += graph.out.degree(node);
      });
    }
  }
  int64_t reached = 0;
  int64_t total = 0;
#pragma omp parallel for simd reduction(+ : reached, total)
  for (Node node = 0; node < graph.nodes; ++node) {
    reached += depths[node] >= 0 ? 1 : 0;
    total += std::max(depths[node], 0);
  }
  answer[0] = static_cast<double>(reached);
  answer[1] = static_cast<double>(total);
}

// Bellman-Ford over a frontier. Writes the number of nodes reached and their total distance.
void shortest_paths(const Graph& graph, Node source, double* answer) {
  constexpr double kFar = std::numeric_limits<double>::max();
  const auto distances = filled(graph.nodes, kFar);
  distances[source] = 0;
  Bits changed((graph.nodes + 63) / 64);
  changed[source / 64] = uint64_t{1} << (source % 64);
  spread_least(graph.nodes, std::array{graph.out}, std::array{graph.in}, distances.get(), std::move(changed),
               [](double distance, const Adjacency& side, uint32_t edge) { return distance + side.weights[edge]; });
  double reached = 0;
  double total = 0;
#pragma omp parallel for simd reduction(+ : reached, total)
  for (Node node = 0; node < graph.nodes; ++node) {
    reached += distances[node] < kFar ? 1 : 0;
    total += distances[node] < kFar ? distances[node] : 0;
  }
  answer[0] = reached;
  answer[1] = total;
}

// Spreads the least id over edges either way. Writes the number of nodes and the total of their labels.
void components(const Graph& graph, Node /*unused*/, double* answer) {
  const auto labels = std::make_unique_for_overwrite<Node[]>(graph.nodes);
#pragma omp parallel for
  for (Node node = 0; node < graph.nodes; ++node) labels[node] = node;
  Bits changed(graph.nodes / 64, ~uint64_t{0});
  if (graph.nodes % 64 != 0) changed.push_back((uint64_t{1} << (graph.nodes % 64)) - 1);
  const std::array sides{graph.out, graph.in};
  spread_least(graph.nodes, sides, sides, labels.get(), std::move(changed),
               [](Node label, const Adjacency& /*side*/, uint32_t /*edge*/) { return label; });
  int64_t total = 0;
#pragma omp parallel for simd reduction(+ : total)
  for (Node node = 0; node < graph.nodes; ++node) total += labels[node];
  answer[0] = graph.nodes;
  answer[1] = static_cast<double>(total);
}
}

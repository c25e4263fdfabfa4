#include "algo/modularity.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

namespace sheaf::algo {
namespace {

void prefetch_edges(const Level& level, std::span<const Node> nodes, std::size_t index) {
  for (const WeightedLists& side : level.sides) prefetch_lists(side, nodes, index);
}

}  // namespace

/// Sums the weights of edges by the label at their far end. It is empty between uses.
class alignas(64) Modularity::Tally {
 public:
  explicit Tally(Row labels) : cells_(labels, Cell{0, 0}), met_(std::size_t{labels} + 1) {}

  template <class LabelOf>
  SHEAF_INLINE void add_edges(const Level& level, Node node, LabelOf label_of) {
    Cell* const cells = cells_.data();
    Row* const met = met_.data();
    std::size_t count = count_;
    const auto add = [&](Node other, double weight) {
      if (other == node || weight == 0) return;
      const Row label = label_of(other);
      met[count] = label;
      count += static_cast<std::size_t>(std::bit_cast<std::uint64_t>(cells[label].weight) == 0);
      cells[label].weight += weight;
    };
    for (const WeightedLists& side : level.sides) {
      if (side.weights == nullptr) {
        for (const Node other : side.of(node)) add(other, 1);
      } else {
        for (std::size_t at = side.begin(node), end = side.end(node); at < end; ++at)
          add(side.neighbors[at], side.weights[at]);
      }
    }
    count_ = count;
  }

  [[nodiscard]] std::size_t size() const { return count_; }
  /// Removes the sum of one label.
  double take(Row label) { return std::exchange(cells_[label].weight, 0); }

  /// Calls `visit(label, weight)` in the order in which the labels were met, and leaves the tally empty.
  template <class Visit>
  SHEAF_INLINE void drain(Visit&& visit) {
    for (const Row label : std::span(met_.data(), std::exchange(count_, 0))) visit(label, take(label));
  }

  /// How much this thread's moves, which are not yet committed, change the volume of a community.
  double& shift(Row label) { return cells_[label].shift; }

 private:
  struct Cell {
    double weight;
    double shift;
  };
  Array<Cell> cells_;
  Array<Row> met_;
  std::size_t count_ = 0;
};

/// Nodes are cut into blocks, and a small share of the blocks, a wave, runs at once. A block sees its own moves and
/// those of earlier waves. The moves of a wave are then committed in order, unless the others have made them worthless.
class Modularity::Mover {
 public:
  Mover(Modularity& owner, const Level& level, Array<Row>& labels)
      : owner_(owner),
        level_(level),
        labels_(labels),
        proposed_(labels),
        volumes_(level.size(), 0),
        is_due_(level.size(), 1),
        is_due_next_(level.size(), 0) {
    for (Node node = 0; node < level.size(); ++node) volumes_[labels[node]] += level.volumes[node];
    std::vector<const Lists*> sides;
    for (const Lists& side : level.sides) sides.push_back(&side);
    cuts_ = cut_evenly(sides, block_size);
  }

  /// Returns the gain, as a weight of edges.
  double run_round(Random random) {
    Array<Row> blocks(cuts_.size() - 1);
    std::ranges::iota(blocks, 0);
    random.shuffle(blocks);
    std::vector<Array<Move>> moves(std::clamp<std::size_t>(blocks.size() / least_waves, 1, largest_wave));
    double gain = 0;
    for (std::size_t first = 0; first < blocks.size(); first += moves.size()) {
      const std::size_t count = std::min(moves.size(), blocks.size() - first);
      owner_.work_.parallel_for(count, [&](std::size_t i, unsigned lane) {
        const Row block = blocks[first + i];
        moves[i] = propose(cuts_[block], cuts_[block + 1], random.fork(block), owner_.tally(lane));
      });
      for (std::size_t i = 0; i < count; ++i) gain += commit(moves[i]);
    }
    is_due_.swap(is_due_next_);
    std::ranges::fill(is_due_next_, 0);
    return gain;
  }

 private:
  struct Move {
    Node node;
    double weight;  ///< Of its edges into the new community, less those into the old.
  };

  Array<Move> propose(Node begin, Node end, Random random, Tally& tally) {
    Array<Node> nodes(end - begin);
    std::size_t count = 0;
    for (Node node = begin; node < end; ++node) {
      nodes[count] = node;
      count += is_due_[node];
    }
    nodes.resize(count);
    random.shuffle(nodes);
    const auto label_of = [=, own = proposed_.data(), others = labels_.data()](Node node) {
      return (node - begin < end - begin ? own : others)[node];
    };
    Array<Move> moves;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      prefetch_edges(level_, nodes, i);
      const Node node = nodes[i];
      const Row old = labels_[node];
      const double volume = level_.volumes[node];
      const double price = owner_.price(volume);
      tally.add_edges(level_, node, label_of);
      const double old_weight = tally.take(old);
      Row best = old;
      double best_weight = old_weight;
      double best_gain = old_weight - (price * (volumes_[old] + tally.shift(old) - volume)) + (volume * rounding);
      tally.drain([&](Row label, double weight) {
        const double gain = weight - (price * (volumes_[label] + tally.shift(label)));
        if (gain <= best_gain) return;
        best = label;
        best_weight = weight;
        best_gain = gain;
      });
      if (best == old) continue;
      proposed_[node] = best;
      tally.shift(old) -= volume;
      tally.shift(best) += volume;
      moves.push_back({node, best_weight - old_weight});
      for (const WeightedLists& side : level_.sides) {
        for (const Node other : side.of(node)) std::atomic_ref(is_due_next_[other]).store(1, std::memory_order_relaxed);
      }
    }
    for (const Move& move : moves) tally.shift(labels_[move.node]) = tally.shift(proposed_[move.node]) = 0;
    return moves;
  }

  double commit(const Array<Move>& moves) {
    double total = 0;
    for (const auto& [node, weight] : moves) {
      const double volume = level_.volumes[node];
      double& from = volumes_[labels_[node]];
      double& to = volumes_[proposed_[node]];
      const double gain = weight - (owner_.price(volume) * (to - from + volume));
      if (gain <= 0) {
        proposed_[node] = labels_[node];
        is_due_next_[node] = 1;
        continue;
      }
      from -= volume;
      to += volume;
      labels_[node] = proposed_[node];
      total += gain;
    }
    return total;
  }

  static constexpr std::size_t block_size = 8192;  // In nodes and edges.
  static constexpr std::size_t least_waves = 16;
  static constexpr std::size_t largest_wave = 256;
  /// A move must gain more than this share of the node's volume, or ties would go back and forth.
  static constexpr double rounding = 1e-13;

  Modularity& owner_;
  const Level& level_;
  Array<Row>& labels_;
  Array<Row> proposed_;
  Array<double> volumes_;
  Array<std::uint8_t> is_due_;  // A neighbour moved in the round before.
  Array<std::uint8_t> is_due_next_;
  Array<Node> cuts_;
};

Modularity::Modularity(const WorkContext& work, Row nodes, double volume, const CommunitySettings& settings)
    : work_(work),
      nodes_(nodes),
      volume_(volume),
      resolution_(settings.resolution),
      random_(settings.random),
      tallies_(work.threads()) {}

Modularity::~Modularity() = default;

Modularity::Tally& Modularity::tally(unsigned lane) {
  if (!tallies_[lane]) tallies_[lane] = std::make_unique<Tally>(nodes_);
  return *tallies_[lane];
}

void Modularity::move_nodes(const Level& level, Array<Row>& labels) {
  // Late rounds cost as much as early ones, and the next level makes up for most of what they would gain.
  constexpr int most_rounds = 32;
  constexpr double least_share = 0.03;
  constexpr double least_gain = 1e-5;
  Mover mover(*this, level, labels);
  double total = 0;
  for (int round = 0; round < most_rounds; ++round) {
    const double gain = mover.run_round(Random(random_.next()));
    total += gain;
    if (gain <= std::max(least_share * total, least_gain * volume_)) break;
  }
}

Array<Row> Modularity::refine(const Level& level, std::span<const Row> labels, Row communities) {
  Array<Row> parts(level.size());
  std::ranges::iota(parts, 0);
  Array<double> volumes = level.volumes;
  Array<std::uint8_t> is_joined(level.size(), 0);
  const Lists members = members_of(labels, communities);
  const Random random(random_.next());
  // A community's nodes are written, and their parts read, only by the thread that has it.
  const auto refine_range = [&](Row begin, Row end, unsigned lane) {
    Tally& own = tally(lane);
    Pacer pacer(work_);
    Array<Node> nodes;
    for (Row community = begin; community < end; ++community) {
      if (members.degree(community) < 2) continue;
      nodes.assign(members.of(community).begin(), members.of(community).end());
      random.fork(community).shuffle(nodes);
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        prefetch_edges(level, nodes, i);
        const Node node = nodes[i];
        if (is_joined[node] != 0) continue;
        own.add_edges(level, node, [&](Node other) {
          const Row outside = 0U - static_cast<Row>(labels[other] != community);
          return parts[other ^ ((other ^ node) & outside)];
        });
        own.take(node);
        pacer.advance(own.size());
        Row best = node;
        double best_gain = 0;
        own.drain([&, cost = price(level.volumes[node])](Row part, double weight) {
          const double gain = weight - (cost * volumes[part]);
          if (gain <= best_gain) return;
          best = part;
          best_gain = gain;
        });
        if (best == node) continue;
        parts[node] = best;
        volumes[best] += level.volumes[node];
        is_joined[best] = 1;
      }
    }
  };
  for_ranges(work_, members, refine_range, 1024);
  return parts;
}

Level Modularity::contract(const Level& level, std::span<const Row> labels, Row groups) {
  struct Piece {
    Array<Node> neighbors;
    Array<double> weights;
  };
  const Lists members = members_of(labels, groups);
  const std::span<const Node> in_order(members.neighbors, members.size());
  const Array<Node> cuts = cut_evenly(std::array{&members}, 1024);
  std::vector<Piece> pieces(cuts.size() - 1);
  const Buffer offsets = Buffer::of<Row>(std::size_t{groups} + 1);
  Level result{.volumes = Array<double>(groups, 0)};
  PerLane<Piece> scratch(work_);
  work_.parallel_for(pieces.size(), [&](std::size_t range, unsigned lane) {
    Tally& own = tally(lane);
    Pacer pacer(work_);
    Piece& piece = scratch.get(lane);
    std::size_t size = 0;
    for (Row group = cuts[range]; group < cuts[range + 1]; ++group) {
      for (Row at = members.begin(group); at < members.end(group); ++at) {
        prefetch_edges(level, in_order, at);
        own.add_edges(level, in_order[at], [&](Node other) { return labels[other]; });
        result.volumes[group] += level.volumes[in_order[at]];
        pacer.advance(level.sides[0].degree(in_order[at]));
      }
      if (size + own.size() > piece.neighbors.size()) {
        piece.neighbors.resize(2 * (size + own.size()));
        piece.weights.resize(piece.neighbors.size());
      }
      const std::size_t before = size;
      own.drain([&](Row other, double weight) {
        piece.neighbors[size] = other;
        piece.weights[size] = weight;
        size += static_cast<std::size_t>(other != group);
      });
      offsets.as<Row>()[group + 1] = static_cast<Row>(size - before);
    }
    pieces[range].neighbors.assign(piece.neighbors.data(), piece.neighbors.data() + size);
    pieces[range].weights.assign(piece.weights.data(), piece.weights.data() + size);
  });
  const Row total = sum_sizes(offsets.as<Row>(), groups);
  const Buffer neighbors = Buffer::of<Node>(total);
  const Buffer weights = Buffer::of<double>(total);
  work_.parallel_for(pieces.size(), [&](std::size_t range, unsigned /*lane*/) {
    const Piece piece = std::move(pieces[range]);
    const Row first = offsets.as<Row>()[cuts[range]];
    std::ranges::copy(piece.neighbors, neighbors.as<Node>() + first);
    std::ranges::copy(piece.weights, weights.as<double>() + first);
  });
  result.sides.push_back({make_lists(groups, offsets, neighbors), weights.as<double>()});
  result.sides[0].owners.push_back(weights.owner());
  return result;
}

}  // namespace sheaf::algo

// Random walks. A walk depends only on the seed, its start and its number among those from that start.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "algo/algorithm_run.h"
#include "algo/random.h"

namespace sheaf::algo {
namespace {

struct Start {
  Node node;
  std::uint64_t number;
};

class Walker {
 public:
  explicit Walker(const Call& call)
      : graph_(call.graph),
        steps_(static_cast<Row>(call.options.integer("steps", 10, 0, most_steps))),
        walks_(call.options.integer("walks", 1, 1, most_walks)),
        random_(call.options.seed()) {
    // Two sides spare merging the two directions of all edges for the few that a walk meets.
    if (const Way way = call.options.direction(Way::Out); way == Way::Both) {
      sides_ = {call.weighted_arcs(Direction::Forward), call.weighted_arcs(Direction::Backward)};
    } else {
      sides_ = {call.weighted_arcs(way)};
    }
    if (sides_[0].weights == nullptr) return;
    for (const WeightedLists& side : sides_) running_sums_.push_back(graph_.running_sums(side));
  }

  [[nodiscard]] std::uint64_t walks_per_start() const { return walks_; }
  /// How many walks to make at once.
  [[nodiscard]] Row batch(Row most) const { return std::clamp<Row>((1U << 18U) / (steps_ + 1), 1, most); }

  /// A list of nodes for each start. They advance together, so that their cache misses overlap.
  [[nodiscard]] VectorPtr walk(std::span<const Start> starts) const {
    const std::size_t width = std::size_t{steps_} + 1;
    const auto count = static_cast<Row>(starts.size());
    const MutableVectorPtr lists = make_flat(Type::list(TypeId::Node), count);
    ListRef* const walks = lists->data<ListRef>();
    Array<Node> nodes(count * width);
    Array<Random> randoms;
    Array<Row> going(count);
    for (Row i = 0; i < count; ++i) {
      going[i] = i;
      nodes[i * width] = starts[i].node;
      walks[i].size = steps_ + 1;
      randoms.push_back(random_.fork(starts[i].node).fork(starts[i].number));
    }
    Pacer pacer(graph_.work());
    Row step = 1;
    for (; step <= steps_ && going.size() > 1; ++step) {
      std::size_t kept = 0;
      for (const Row i : going) {
        Node* const place = nodes.data() + (i * width) + step;
        const Node* const next = choose(place[-1], randoms[i]);
        if (next == nullptr) {
          walks[i].size = step;
          continue;
        }
        *place = *next;
        going[kept++] = i;
      }
      going.resize(kept);
      pacer.advance(kept);
    }
    if (going.size() == 1)
      walks[going[0]].size = walk_alone(nodes.data() + (going[0] * width), step, randoms[going[0]]);
    Row total = 0;
    for (Row i = 0; i < count; ++i) walks[i].offset = std::exchange(total, total + walks[i].size);
    const MutableVectorPtr items = make_flat(TypeId::Node, total);
    for (Row i = 0; i < count; ++i) {
      graph_.nodes().ids({nodes.data() + (i * width), walks[i].size}, items->data<ElementId>() + walks[i].offset);
    }
    lists->children = {items};
    return lists;
  }

 private:
  static constexpr std::int64_t most_steps = 100'000'000;
  static constexpr std::int64_t most_walks = 1'000'000'000;

  /// Goes on with a walk that has `size` nodes, keeping its state in registers. Returns its final size.
  Row walk_alone(Node* nodes, Row size, Random random) const {
    Pacer pacer(graph_.work());
    for (Node node = nodes[size - 1]; size <= steps_; nodes[size++] = node) {
      const Node* const next = choose(node, random);
      if (next == nullptr) break;
      node = *next;
      pacer.advance(0);
    }
    return size;
  }

  /// Null if there is no way on.
  SHEAF_INLINE const Node* choose(Node node, Random& random) const {
    if (!running_sums_.empty()) return choose_by_weight(node, random);
    const std::span<const Node> first = sides_[0].of(node);
    const std::span<const Node> second = sides_.size() > 1 ? sides_[1].of(node) : first.first(0);
    __builtin_prefetch(first.data());
    __builtin_prefetch(second.data());
    if (first.size() + second.size() == 0) return nullptr;
    const std::size_t pick = random.below(first.size() + second.size());
    const std::size_t side = pick >= first.size() ? 1 : 0;
    const std::array lists{first.data(), second.data()};  // Indexed, as a branch here could not be predicted.
    return lists[side] + (pick - (side * first.size()));
  }

  const Node* choose_by_weight(Node node, Random& random) const {
    std::array<double, 2> totals{};
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      if (sides_[i].degree(node) != 0) totals[i] = running_sums_[i][sides_[i].end(node) - 1];
    }
    const double total = totals[0] + totals[1];
    if (total == 0) return nullptr;
    if (!std::isfinite(total)) throw Error(status::numeric_out_of_range, "the sum of a node's weights is too large");
    double pick = random.fraction() * total;
    const std::size_t side = pick >= totals[0] && totals[1] != 0 ? 1 : 0;
    if (side == 1) pick -= totals[0];
    // Rounding must not lead past the last edge that has a weight.
    const auto is_passed = [&](double sum) { return sum <= pick && sum < totals[side]; };
    const double* const sums = running_sums_[side];
    const double* const found =
        std::partition_point(sums + sides_[side].begin(node), sums + sides_[side].end(node), is_passed);
    return sides_[side].neighbors + (found - sums);
  }

  const Projection& graph_;
  Row steps_;
  std::uint64_t walks_;
  Random random_;
  std::vector<WeightedLists> sides_;
  std::vector<const double*> running_sums_;
};

class FromAll final : public PiecewiseAlgorithm {
 public:
  explicit FromAll(const Call& call)
      : PiecewiseAlgorithm(call),
        walker_(call),
        total_(walker_.walks_per_start() * call.graph.size()),
        piece_size_(walker_.batch(batch_size_)) {}

 private:
  [[nodiscard]] std::uint64_t piece_count() const override { return (total_ + piece_size_ - 1) / piece_size_; }

  Chunk make_piece(std::uint64_t piece, unsigned /*lane*/) override {
    Array<Start> starts;
    Array<Node> nodes;
    for (std::uint64_t i = piece * piece_size_; i < std::min(total_, (piece + 1) * piece_size_); ++i) {
      nodes.push_back(static_cast<Node>(i / walker_.walks_per_start()));
      starts.push_back({nodes.back(), i % walker_.walks_per_start()});
    }
    return {static_cast<Row>(nodes.size()), {graph_.nodes().vector(nodes), walker_.walk(starts)}};
  }

  Walker walker_;
  std::uint64_t total_;
  Row piece_size_;
};

class FromGiven final : public Algorithm {
 public:
  explicit FromGiven(const Call& call) : walker_(call), batch_size_(walker_.batch(call.batch_size)) {}

  void start(std::span<const Array<Node>> nodes, const Selection& rows) override {
    nodes_ = nodes[0];
    rows_ = rows;
    row_ = 0;
    number_ = 0;
  }

  std::optional<ProcedureRows> next() override {
    if (row_ == rows_.size()) return std::nullopt;
    const Buffer parents = Buffer::of<Row>(batch_size_);
    Array<Start> starts;
    while (row_ < rows_.size() && starts.size() < batch_size_) {
      if (nodes_[row_] != no_row) {
        parents.as<Row>()[starts.size()] = rows_[row_];
        starts.push_back({nodes_[row_], number_});
        if (++number_ < walker_.walks_per_start()) continue;
      }
      number_ = 0;
      ++row_;
    }
    if (starts.empty()) return std::nullopt;
    return ProcedureRows{
        .size = static_cast<Row>(starts.size()), .parents = parents, .columns = {walker_.walk(starts)}};
  }

 private:
  Walker walker_;
  Row batch_size_;
  std::span<const Node> nodes_;
  Selection rows_;
  Row row_ = 0;
  std::uint64_t number_ = 0;
};

}  // namespace

std::unique_ptr<Algorithm> walks_from_all(const Call& call) { return std::make_unique<FromAll>(call); }
std::unique_ptr<Algorithm> walks_from_given(const Call& call) { return std::make_unique<FromGiven>(call); }

}  // namespace sheaf::algo

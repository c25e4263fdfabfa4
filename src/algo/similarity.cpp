// The Jaccard similarity of two nodes: the neighbours that they share, over those that either has.

#include <algorithm>
#include <unordered_map>

#include "algo/algorithm_run.h"

namespace sheaf::algo {
namespace {

double jaccard(Row shared, Row first, Row second) {
  return shared == 0 ? 0 : shared / (static_cast<double>(first) + second - shared);
}

class Pairs final : public Algorithm {
 public:
  explicit Pairs(const Call& call)
      : lists_(call.graph.distinct(call.options.direction(Way::Both))),
        batch_size_(call.batch_size),
        pacer_(call.graph.work()),
        hub_degree_((lists_.nodes / 128) + 64),
        marks_(lists_.nodes, 0) {}

  void start(std::span<const Array<Node>> nodes, const Selection& rows) override {
    nodes_ = nodes;
    rows_ = rows;
    done_ = 0;
  }

  std::optional<ProcedureRows> next() override {
    const Row size = std::min(batch_size_, rows_.size() - done_);
    if (size == 0) return std::nullopt;
    const MutableVectorPtr similarities = make_flat(TypeId::Float64, size);
    ProcedureRows batch{
        .size = size, .parents = rows_.slice(done_, done_ + size).to_buffer(), .columns = {similarities}};
    for (Row i = 0; i < size; ++i, ++done_) {
      const Node first = nodes_[0][done_];
      const Node second = nodes_[1][done_];
      if (first == no_row || second == no_row) {
        similarities->set_null(i);
      } else {
        similarities->data<double>()[i] =
            jaccard(count_shared(first, second), lists_.degree(first), lists_.degree(second));
      }
    }
    return batch;
  }

 private:
  Row count_shared(Node first, Node second) {
    constexpr std::size_t steps_per_search = 24;
    const Node larger = lists_.degree(first) > lists_.degree(second) ? first : second;
    const std::span<const Node> many = lists_.of(larger);
    const std::span<const Node> few = lists_.of(larger == first ? second : first);
    pacer_.advance(many.size());
    Row shared = 0;
    if (many.size() >= hub_degree_) {
      for (const std::uint64_t* bits = bitmap_of(larger); const Node node : few) shared += test_bit(bits, node) ? 1 : 0;
    } else if (many.size() > steps_per_search * few.size()) {
      for (const Node node : few) shared += count_neighbor(many.data(), static_cast<Row>(many.size()), node);
    } else {
      // Rows mostly come grouped by one of their nodes, whose neighbours then stay marked.
      if (first != marked_ && second == std::exchange(last_second_, second)) std::swap(first, second);
      if (first != marked_) {
        if (marked_ != no_row) set_marks(marked_, 0);
        set_marks(marked_ = first, 1);
      }
      for (const Node node : lists_.of(second)) shared += marks_[node];
    }
    return shared;
  }

  const std::uint64_t* bitmap_of(Node hub) {
    Array<std::uint64_t>& bits = bitmaps_[hub];
    if (bits.empty()) {
      bits.resize(bitmap_words(lists_.nodes), 0);
      for (const Node node : lists_.of(hub)) set_bit(bits.data(), node);
    }
    return bits.data();
  }

  void set_marks(Node node, std::uint8_t mark) {
    std::uint8_t* const marks = marks_.data();
    for (const Node neighbor : lists_.of(node)) marks[neighbor] = mark;
  }

  const Lists& lists_;
  Row batch_size_;
  Pacer pacer_;
  Row hub_degree_;  // From here on, a bitmap is at most 4 times the size of the list.
  std::unordered_map<Node, Array<std::uint64_t>> bitmaps_;
  Array<std::uint8_t> marks_;
  Node marked_ = no_row;
  Node last_second_ = no_row;
  std::span<const Array<Node>> nodes_;
  Selection rows_;
  Row done_ = 0;
};

class Top final : public PiecewiseAlgorithm {
 public:
  Top(const Call& call, Way way)
      : PiecewiseAlgorithm(call),
        top_(call.options.integer("top", 10, 1, most_for_each)),
        out_(call.graph.distinct(way)),
        in_(call.graph.distinct(reverse(way))),
        cuts_(cut_evenly(std::array{&out_}, 4096)),
        scratch_(call.graph.work()) {}

 private:
  static constexpr std::int64_t most_for_each = 1'000'000;  // So that a piece has fewer than 2^32 rows.

  struct Candidate {
    double similarity;
    Node node;
  };
  struct Scratch {
    explicit Scratch(Row nodes) : shared(nodes, 0), met(std::size_t{nodes} + 1) {}
    Array<Row> shared;
    Array<Node> met;
    Array<Candidate> best;
  };

  [[nodiscard]] std::uint64_t piece_count() const override { return cuts_.size() - 1; }

  Chunk make_piece(std::uint64_t piece, unsigned lane) override {
    Scratch& scratch = scratch_.get(lane, out_.nodes);
    Pacer pacer(graph_.work());
    Array<Node> nodes;
    Array<Node> others;
    Array<double> similarities;
    for (Node node = cuts_[piece]; node < cuts_[piece + 1]; ++node) {
      find_best(node, scratch, pacer);
      for (const Candidate& candidate : scratch.best) {
        nodes.push_back(node);
        others.push_back(candidate.node);
        similarities.push_back(candidate.similarity);
      }
    }
    const auto size = static_cast<Row>(nodes.size());
    const MutableVectorPtr values = make_flat(TypeId::Float64, size);
    std::ranges::copy(similarities, values->data<double>());
    return {size, {graph_.nodes().vector(nodes), graph_.nodes().vector(others), values}};
  }

  void find_best(Node node, Scratch& scratch, Pacer& pacer) const {
    Row* const shared = scratch.shared.data();
    Node* const met = scratch.met.data();
    std::size_t count = 0;
    const std::span<const Node> own = out_.of(node);
    for (std::size_t i = 0; i < own.size(); ++i) {
      prefetch_lists(in_, own, i);
      for (const Node other : in_.of(own[i])) {
        met[count] = other;
        count += static_cast<std::size_t>(shared[other]++ == 0);
      }
      pacer.advance(in_.degree(own[i]));
    }
    const auto is_better = [](const Candidate& left, const Candidate& right) {
      return left.similarity != right.similarity ? left.similarity > right.similarity : left.node < right.node;
    };
    Array<Candidate>& best = scratch.best;  // A heap with the worst on top.
    best.clear();
    Row fewest = 0;  // Sharing fewer cannot match the worst, which spares reading most degrees.
    for (const Node other : std::span(met, count)) {
      const Row common = std::exchange(shared[other], 0);
      if (common < fewest || other == node) continue;
      const Candidate candidate{jaccard(common, out_.degree(node), out_.degree(other)), other};
      if (best.size() == top_) {
        if (!is_better(candidate, best.front())) continue;
        std::ranges::pop_heap(best, is_better);
        best.pop_back();
      }
      best.push_back(candidate);
      std::ranges::push_heap(best, is_better);
      if (best.size() == top_) fewest = static_cast<Row>(best.front().similarity * out_.degree(node));
    }
    std::ranges::sort_heap(best, is_better);
  }

  std::size_t top_;
  const Lists& out_;
  const Lists& in_;
  Array<Node> cuts_;
  PerLane<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Algorithm> jaccard_of_pairs(const Call& call) { return std::make_unique<Pairs>(call); }

std::unique_ptr<Algorithm> jaccard_top(const Call& call) {
  return std::make_unique<Top>(call, call.options.direction(Way::Both));
}

}  // namespace sheaf::algo

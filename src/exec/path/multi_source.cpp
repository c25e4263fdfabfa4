// Breadth-first search from 64 sources at once: each vertex has a word with a bit for each source.

#include <array>
#include <bit>

#include "exec/path/finder.h"

namespace sheaf::paths {
namespace {

using Word = std::uint64_t;
constexpr Row width = 64;
using Counts = std::array<std::uint64_t, width>;

/// For each bit, how many of the rows' words have it. Eight bits are summed at a time, each in a byte of a word.
SHEAF_VECTORIZED Counts count_bits(const Word* words, std::span<const Row> rows) {
  constexpr Word low_bits = 0x0101010101010101U;
  constexpr std::size_t most_in_a_byte = 255;
  Counts counts{};
  for (std::size_t first = 0; first < rows.size(); first += most_in_a_byte) {
    std::array<Word, 8> sums{};
    for (const Row row : rows.subspan(first, std::min(most_in_a_byte, rows.size() - first))) {
      for (unsigned shift = 0; shift < 8; ++shift) sums[shift] += (words[row] >> shift) & low_bits;
    }
    for (unsigned bit = 0; bit < width; ++bit) counts[bit] += (sums[bit % 8] >> (bit / 8 * 8)) & 0xFFU;
  }
  return counts;
}

class MultiSourceFinder final : public Finder {
 public:
  explicit MultiSourceFinder(Task& task) : task_(task), graph_(task.graph), layers_(task.program.layers.size()) {}

  Pauses find(Selection rows) override {
    for (Row first = 0; first < rows.size(); first += width) {
      const Selection group = rows.slice(first, std::min(first + width, rows.size()));
      start(group);
      for (std::uint64_t depth = 0; finish_level(); ++depth) {
        for (LayerId layer = 0; layer < layers_.size(); ++layer) {
          if (task_.program.layers[layer].accepts) co_yield std::ranges::elements_of(report(group, layer, depth));
        }
        if (depth < task_.program.max_length) advance();
      }
    }
  }

 private:
  struct LayerState {
    Array<Word> seen;
    Array<Word> frontier;
    Array<Word> next;
    Array<Row> rows;  // Those with a bit in `frontier`.
    bool has_next = false;
  };

  LayerState& to_fill(LayerId id) {
    LayerState& layer = layers_[id];
    for (Array<Word>* words : {&layer.seen, &layer.frontier, &layer.next}) words->resize(graph_.size(id), 0);
    layer.has_next = true;
    return layer;
  }

  void start(const Selection& group) {
    all_ = ~Word{0} >> (width - group.size());
    for (LayerState& layer : layers_) std::ranges::fill(layer.seen, 0);
    for (Row i = 0; i < group.size(); ++i) {
      graph_.for_each_start(task_.sources[group[i]],
                            [&](StepId, Vertex vertex) { to_fill(vertex.layer).next[vertex.row] |= Word{1} << i; });
    }
  }

  /// Makes what is new in `next` the frontier.
  bool finish_level() {
    bool found = false;
    for (LayerState& layer : layers_) {
      for (const Row row : layer.rows) layer.frontier[row] = 0;
      layer.rows.clear();
      if (!std::exchange(layer.has_next, false)) continue;
      layer.rows.resize(layer.next.size());
      std::size_t count = 0;
      for (Row row = 0; row < layer.next.size(); ++row) {
        const Word fresh = std::exchange(layer.next[row], 0) & ~layer.seen[row];
        layer.seen[row] |= fresh;
        layer.frontier[row] = fresh;
        layer.rows[count] = row;
        count += static_cast<std::size_t>(fresh != 0);
      }
      layer.rows.resize(count);
      found |= count != 0;
    }
    return found;
  }

  void advance() {
    constexpr std::size_t share_worth_pulling = 4;
    for (LayerId id = 0; id < layers_.size(); ++id) {
      const LayerState& from = layers_[id];
      if (from.rows.empty()) continue;
      for (const StepId step : graph_.steps(id, Side::Forward)) {
        task_.check_cancellation();
        LayerState& to = to_fill(graph_.far_layer(step, Side::Forward));
        const bool is_dense = task_.spec.bottom_up && from.rows.size() > from.frontier.size() / share_worth_pulling;
        if (const Arcs* back = is_dense ? graph_.prepare_all(step, Side::Backward) : nullptr) {
          pull(*back, from, to);
        } else {
          push(graph_.prepare(step, Side::Forward, from.rows), from, to);
        }
      }
    }
  }

  static void push(const Arcs arcs, const LayerState& from, LayerState& to) {
    Word* next = to.next.data();
    for (const Row row : from.rows) {
      const Word bits = from.frontier[row];
      for (Row at = arcs.begin(row), end = arcs.end(row); at < end; ++at) next[arcs.to[at]] |= bits;
    }
  }

  void pull(const Arcs back, const LayerState& from, LayerState& to) const {
    constexpr Row between_checks = 16;
    const Word* frontier = from.frontier.data();
    for (Row row = 0; row < to.next.size(); ++row) {
      Word bits = to.seen[row] | to.next[row];
      for (Row at = back.begin(row), end = back.end(row); at < end && bits != all_;) {
        for (const Row stop = std::min(end, at + between_checks); at < stop; ++at) bits |= frontier[back.to[at]];
      }
      to.next[row] = bits;
    }
  }

  Pauses report(Selection group, LayerId id, std::uint64_t depth) {
    constexpr std::size_t rows_at_once = 8192;
    const LayerState& layer = layers_[id];
    if (!task_.spec.target) {
      const Counts counts = count_bits(layer.frontier.data(), layer.rows);
      for (Row i = 0; i < group.size(); ++i) task_.results.add_count(group[i], depth, counts[i]);
      co_return;
    }
    for (std::size_t first = 0; first < layer.rows.size(); first += rows_at_once) {
      report_targets(group, id, std::span(layer.rows).subspan(first, std::min(rows_at_once, layer.rows.size() - first)),
                     depth);
      if (task_.results.is_ready()) co_yield true;
    }
  }

  void report_targets(const Selection& group, LayerId id, std::span<const Row> rows, std::uint64_t depth) {
    const Word* frontier = layers_[id].frontier.data();
    const Counts counts = count_bits(frontier, rows);
    Counts ends{};
    for (Row i = 1; i < width; ++i) ends[i] = ends[i - 1] + counts[i - 1];
    by_source_.resize(ends.back() + counts.back());
    for (const Row row : rows) {
      for (Word bits = frontier[row]; bits != 0; bits &= bits - 1) by_source_[ends[std::countr_zero(bits)]++] = row;
    }
    for (Row i = 0; i < group.size(); ++i) {
      task_.results.add_all(group[i], task_.program.layers[id].table,
                            std::span(by_source_).subspan(ends[i] - counts[i], counts[i]), depth, nullptr);
    }
  }

  Task& task_;
  SearchGraph& graph_;
  std::vector<LayerState> layers_;
  Word all_ = 0;
  Array<Row> by_source_;
};

}  // namespace

std::unique_ptr<Finder> make_multi_source_finder(Task& task) { return std::make_unique<MultiSourceFinder>(task); }

}  // namespace sheaf::paths

#pragma once

#include "exec/path/search_graph.h"

namespace sheaf::paths {

/// A breadth-first search, a level at a time. Each time that it admits a vertex, the vertex's layer gets an entry.
class LevelSearch {
 public:
  enum class Admit : std::uint8_t {
    Once,
    Lengths,  ///< At the first `count` lengths at which paths reach it.
    Paths,    ///< Until `count` paths have.
    Always,   ///< Entries of earlier levels are dropped.
  };
  /// Which of the arcs into an entry are kept, for listing its paths.
  enum class Keep : std::uint8_t { Nothing, First, All };

  struct Options {
    Side side = Side::Forward;
    Admit admit = Admit::Once;
    Keep keep = Keep::Nothing;
    bool counts = false;   ///< Entries have their number of paths.
    bool indexed = false;  ///< `entry_of` may be called.
    bool bottom_up = false;
  };

  /// The entries of one layer in the latest level.
  struct Frontier {
    Row first = 0;
    std::span<const Row> rows;
    const Weight* weights = nullptr;
  };

  LevelSearch(SearchGraph& graph, Options options);

  void restart(std::uint64_t count = 1);
  /// Adds the vertices at which paths from the node begin or, on the backward side, at which paths to it end.
  void seed(ElementId node, Weight weight = 1);
  /// Makes the next level, and returns whether it has any entry. The backward side leaves out the first edges of paths.
  bool advance();
  /// The number of accepted paths that `advance` would find, when it admits always.
  Weight count_next();

  [[nodiscard]] std::uint64_t depth() const { return depth_; }
  [[nodiscard]] LayerId layers() const { return static_cast<LayerId>(layers_.size()); }
  [[nodiscard]] Frontier frontier(LayerId layer) const;
  /// How many arcs leave the latest level.
  std::uint64_t frontier_arcs();
  /// Arcs followed since the restart.
  [[nodiscard]] std::uint64_t work() const { return work_; }
  [[nodiscard]] bool has(Vertex vertex) const { return layers_[vertex.layer].seen.contains(vertex.row); }
  const std::uint64_t* seen_words(LayerId layer) {
    cover(layer);
    return layers_[layer].seen.words();
  }
  /// The latest.
  [[nodiscard]] Row entry_of(Vertex vertex) const { return layers_[vertex.layer].entries[vertex.row]; }
  [[nodiscard]] Weight weight_of(LayerId layer, Row entry) const {
    return options_.counts ? layers_[layer].weights[entry] : 1;
  }

  /// Goes through the paths that the kept arcs give for one entry of the latest level.
  class Tracer {
   public:
    explicit Tracer(const LevelSearch& search) : search_(search) {}
    void start(LayerId layer, Row entry);
    bool next();
    /// The forward side gives the legs up to the entry, and the backward side those after it.
    void append_legs(std::vector<Leg>& legs) const;

   private:
    struct Choice {
      LayerId layer;
      Row entry;
      Row trace;
    };
    void descend();

    const LevelSearch& search_;
    std::vector<Choice> choices_;
  };

 private:
  /// An arc into an entry, from an entry of the level before or from `no_row`.
  struct Trace {
    StepId step;
    Row edge;
    Row from;
    Row next;
  };

  struct LayerState {
    RowSet seen;
    Array<Row> entries;  // By row, where seen.
    Row size = 0;        // Of the arrays by entry, which have more room.
    Row level_begin = 0;
    Row level_end = 0;
    Array<Row> rows;
    Array<Weight> weights;
    Array<Weight> earlier;  // The lengths or paths with which the vertex was admitted before.
    Array<Row> traces;      // The latest of a chain.
  };

  [[nodiscard]] bool is_taken(StepId step) const;
  void cover(LayerId layer);
  void make_room(LayerState& layer, std::size_t more) const;
  void admit(LayerState& layer, Row row, Weight weight, Trace trace);
  void follow(StepId step, LayerId from);
  void follow_plainly(const Arcs& arcs, std::span<const Row> rows, LayerState& to);
  void follow_counting(const Arcs& arcs, const Frontier& from, LayerState& to);
  bool try_bottom_up();
  void find_parents(LayerId layer);

  SearchGraph& graph_;
  const Program& program_;
  Options options_;
  bool is_plain_;
  std::uint64_t count_ = 1;
  std::uint64_t depth_ = 0;
  std::uint64_t work_ = 0;
  std::vector<LayerState> layers_;
  Array<Trace> traces_;
};

/// How far vertices are from one target, as far as it is worth finding out, for cutting paths short.
class Distances {
 public:
  explicit Distances(SearchGraph& graph);
  void measure(ElementId target);
  /// Whether a path that has come to the vertex by `length` edges, at least one, may still reach the target.
  [[nodiscard]] bool allow(Vertex vertex, std::uint64_t length) const {
    const std::uint64_t left = max_length_ - length;
    return search_.has(vertex) ? depths_[vertex.layer][search_.entry_of(vertex)] <= left : left > known_;
  }
  [[nodiscard]] Row of(Vertex vertex) const {
    return search_.has(vertex) ? depths_[vertex.layer][search_.entry_of(vertex)] : no_row;
  }
  /// A bitmap of a layer's rows outside which `allow` is false, or null if there is none.
  [[nodiscard]] const std::uint64_t* candidates(LayerId layer, std::uint64_t length) {
    return max_length_ - length <= known_ ? search_.seen_words(layer) : nullptr;
  }

 private:
  LevelSearch search_;
  std::uint64_t max_length_;
  std::uint64_t known_ = 0;  // All vertices this near have been seen.
  std::vector<Array<Row>> depths_;
};

}  // namespace sheaf::paths

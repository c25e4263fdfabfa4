#include "exec/two_hop_count.h"

namespace sheaf {
namespace {

class TwoHopCount final : public Transform {
 public:
  TwoHopCount(const TwoHopCountSpec& spec, Lane& lane) : spec_(spec), execution_(lane.execution) {}

 private:
  void apply(Batch& batch) override {
    const auto pinned =
        PinnedTraversal::pin(spec_.first, execution_.graph, batch, spec_.level, AdjacencyPart::Neighbors);
    const VectorPtr targets = elements_at(batch, spec_.into, spec_.level);
    Buffer counts = zero_counts(batch.levels[spec_.level]);
    for (const PinnedHop& first : pinned.hops) {
      const Selection rows = not_null(targets, first.rows);
      for (const Hop& second : spec_.second) {
        if (second.from != first.hop.to) continue;
        tallies_.resize(std::max<std::size_t>(tallies_.size(), execution_.graph.row_limit(TypeId::Node, second.to)), 0);
        // Each pin costs another process a round trip.
        std::optional<PinnedAdjacency> onward;
        if (execution_.graph.pushdown() != nullptr &&
            !execution_.graph.has_whole_adjacency(second.edges, second.direction)) {
          onward = pin_all_onward(first, pinned.ids(), rows, second);
        }
        for (Row next = 0; next < rows.size();) {
          const ElementId node = pinned.ids()[rows[next]];
          execution_.work.cancellation.check();
          middles_.clear();
          add_middles(first, row_of(node), second);
          list_ends(onward ? *onward : pin_onward(second), second);
          for (const Row end : ends_) ++tallies_[end];
          for (; next < rows.size() && pinned.ids()[rows[next]] == node; ++next) {
            const ElementId target = targets->data<ElementId>()[rows[next]];
            if (table_of(target) == second.to) counts.as<Weight>()[rows[next]] += tallies_[row_of(target)];
          }
          for (const Row end : ends_) tallies_[end] = 0;
        }
      }
    }
    spec_.use.apply(batch, spec_.level, std::move(counts));
  }

  void add_middles(const PinnedHop& first, Row node, const Hop& second) {
    for (const Row middle : first.adjacency.neighbors_of(node)) {
      if (middle != node || !first.hop.skip_loops) middles_.push_back(element_id(second.from, middle));
    }
  }

  [[nodiscard]] PinnedAdjacency pin_onward(const Hop& second) const {
    const Selection all = Selection::all(static_cast<Row>(middles_.size()));
    return execution_.graph.pin_adjacency(second.edges, second.direction, AdjacencyPart::Neighbors,
                                          {.ids = middles_.data(), .selected = all, .size = all.size()});
  }

  PinnedAdjacency pin_all_onward(const PinnedHop& first, const ElementId* nodes, const Selection& rows,
                                 const Hop& second) {
    middles_.clear();
    for (Row next = 0; next < rows.size(); ++next) {
      if (next == 0 || nodes[rows[next]] != nodes[rows[next - 1]])
        add_middles(first, row_of(nodes[rows[next]]), second);
    }
    return pin_onward(second);
  }

  void list_ends(const Adjacency& onward, const Hop& second) {
    if (onward.offsets == nullptr && !second.skip_loops) {
      ends_.resize(middles_.size());
      for (std::size_t i = 0; i < middles_.size(); ++i) ends_[i] = onward.neighbors[row_of(middles_[i])];
      return;
    }
    ends_.clear();
    for (const ElementId middle : middles_) {
      for (const Row end : onward.neighbors_of(row_of(middle))) {
        if (end != row_of(middle) || !second.skip_loops) ends_.push_back(end);
      }
    }
  }

  const TwoHopCountSpec& spec_;
  Execution& execution_;
  Array<ElementId> middles_;
  Array<Row> ends_;
  Array<Weight> tallies_;  // All 0 between runs.
};

}  // namespace

OperatorPlanPtr make_operator(TwoHopCountSpec spec) { return plan_of<TwoHopCount>(std::move(spec)); }

}  // namespace sheaf

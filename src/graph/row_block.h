#pragma once

#include <numeric>

#include "graph/snapshot.h"

namespace sheaf {

/// A run of the rows of a table, and those of them that are not holes.
class RowBlock {
 public:
  RowBlock(const GraphSnapshot& graph, TypeId kind, TableId table, Row first, Row count) : ids_(count) {
    std::ranges::iota(ids_, element_id(table, first));
    live_ = graph.without_holes(
        kind, table, {.ids = ids_.data(), .selected = Selection::all(count), .size = count, .consecutive = true});
  }

  [[nodiscard]] const Selection& live() const { return live_; }
  [[nodiscard]] ElementRows rows() const {
    return {.ids = ids_.data(),
            .selected = live_,
            .size = static_cast<Row>(ids_.size()),
            .consecutive = live_.size() == ids_.size()};
  }

 private:
  Array<ElementId> ids_;
  Selection live_;
};

}  // namespace sheaf

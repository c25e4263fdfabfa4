// Reads of adjacencies that have changes, or nodes past the stored ones.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "store/layer.h"

namespace sheaf {
namespace {

struct NodeRange {
  Row begin;
  Row end;
};

/// The stored lists of one direction, continued with empty ones for newer nodes.
class StoredLists {
 public:
  StoredLists(const VersionState& state, TableId edge_table, Direction way)
      : arrays_(state.stored->data().edges[edge_table].adjacency(way)),
        view(view_of(arrays_)),
        nodes(arrays_.neighbors ? state.definitions().nodes[state.definitions().edges[edge_table].from(way)].rows : 0) {
  }

  [[nodiscard]] Row begin(Row node) const { return view.begin(std::min(node, nodes)); }

  void verify(NodeRange range, AdjacencyPart part) const {
    if (nodes == 0) return;
    if (arrays_.offsets) {
      arrays_.offsets->verify<Row>(std::min(range.begin, nodes), std::uint64_t{std::min(range.end, nodes)} + 1);
    }
    if (part >= AdjacencyPart::Neighbors) arrays_.neighbors->verify<Row>(begin(range.begin), begin(range.end));
    if (part >= AdjacencyPart::Edges && arrays_.edges) arrays_.edges->verify<Row>(begin(range.begin), begin(range.end));
  }

  /// The first position in the list of `link.from` that does not come before `link`. The list is verified.
  [[nodiscard]] Row position_of(const Link& link, bool by_edge) const {
    const auto positions = std::views::iota(begin(link.from), begin(link.from + 1));
    return *std::ranges::partition_point(positions, [&](Row at) {
      return view.neighbors[at] < link.to || (by_edge && view.neighbors[at] == link.to && view.edge(at) < link.edge);
    });
  }

 private:
  const StoredAdjacency& arrays_;

 public:
  Adjacency view;
  Row nodes;
};

void collect_changes(const LinkLayer& layer, NodeRange range, Array<LinkChange>& found) {
  layer.changes.scan(LinkChange::key_of({.from = range.begin, .to = 0, .edge = 0}), [&](const LinkChange& change) {
    if (change.link.from >= range.end) return false;
    found.push_back(change);
    return true;
  });
}

/// Lays the lists of some ranges of nodes side by side. It copies whole stretches of the stored arrays, from one change
/// to the next. The offsets span all the ranges, but are set only within them.
class ListMerger {
 public:
  ListMerger(const StoredLists& stored, AdjacencyPart part) : stored_(stored), part_(part) {}

  /// `changes` are those of `ranges`. Both are in order.
  MergedLists merge(std::span<const NodeRange> ranges, std::span<const LinkChange> changes, Scratch* scratch) {
    std::size_t size = 0;
    for (const NodeRange range : ranges) {
      stored_.verify(range, part_);
      size += stored_.begin(range.end) - stored_.begin(range.begin);
    }
    for (const LinkChange& change : changes) size += change.removed ? -1 : 1;

    const Row first = ranges.front().begin;
    MergedLists merged{.nodes = ranges.back().end, .part = part_};
    const auto make = [&](std::size_t array, std::size_t count) {
      merged.arrays[array] = scratch != nullptr ? scratch->allocate<Row>(count) : Buffer::of<Row>(count);
      return merged.arrays[array].as<Row>();
    };
    // The address that the offset of node 0 would have. Only those from `first` on are ever touched.
    offsets_ = std::bit_cast<Row*>(std::bit_cast<std::uintptr_t>(make(0, std::size_t{merged.nodes - first} + 1)) -
                                   (first * sizeof(Row)));
    if (part_ >= AdjacencyPart::Neighbors) neighbors_ = make(1, size);
    if (part_ >= AdjacencyPart::Edges) edges_ = make(2, size);

    for (const NodeRange range : ranges) {
      const auto own = std::ranges::find_if(changes, [&](const auto& change) { return change.link.from >= range.end; });
      merge_range(range, {changes.begin(), own});
      changes = {own, changes.end()};
    }
    merged.view = {.offsets = offsets_, .neighbors = neighbors_, .edges = edges_};
    return merged;
  }

 private:
  void merge_range(NodeRange range, std::span<const LinkChange> changes) {
    Row read = stored_.begin(range.begin);
    Row node = range.begin;
    Row shift = written_ - read;  // Wraps around.
    for (const auto& [link, removed] : changes) {
      for (; node <= link.from; ++node) offsets_[node] = stored_.begin(node) + shift;
      shift += removed ? ~Row{0} : 1;
      if (neighbors_ == nullptr) continue;
      // Without edges, parallel ones are alike and any of them may go.
      const Row position = std::max(read, stored_.position_of(link, edges_ != nullptr));
      copy(read, position);
      read = position + (removed ? 1 : 0);
      if (removed) continue;
      if (edges_ != nullptr) edges_[written_] = link.edge;
      neighbors_[written_++] = link.to;
    }
    for (; node <= range.end; ++node) offsets_[node] = stored_.begin(node) + shift;
    if (neighbors_ != nullptr) copy(read, stored_.begin(range.end));
    written_ = offsets_[range.end];
  }

  void copy(Row begin, Row end) {
    if (begin == end) return;
    std::copy(stored_.view.neighbors + begin, stored_.view.neighbors + end, neighbors_ + written_);
    if (edges_ != nullptr && stored_.view.edges != nullptr) {
      std::copy(stored_.view.edges + begin, stored_.view.edges + end, edges_ + written_);
    } else if (edges_ != nullptr) {
      std::iota(edges_ + written_, edges_ + written_ + (end - begin), begin);
    }
    written_ += end - begin;
  }

  const StoredLists& stored_;
  AdjacencyPart part_;
  Row* offsets_ = nullptr;
  Row* neighbors_ = nullptr;
  Row* edges_ = nullptr;
  Row written_ = 0;
};

/// In order, and no two touch.
Array<NodeRange> ranges_of(const ElementRows& nodes) {
  const Row first = row_of(nodes.ids[nodes.selected[0]]);
  if (nodes.consecutive) return {{.begin = first, .end = first + nodes.selected.size()}};
  Array<Row> rows;
  rows.reserve(nodes.selected.size());
  nodes.selected.for_each([&](std::size_t at) {
    if (rows.empty() || rows.back() != row_of(nodes.ids[at])) rows.push_back(row_of(nodes.ids[at]));
  });
  std::ranges::sort(rows);
  Array<NodeRange> ranges;
  for (const Row row : rows) {
    if (ranges.empty() || ranges.back().end < row) ranges.push_back({.begin = row, .end = row});
    ranges.back().end = row + 1;
  }
  return ranges;
}

PinnedAdjacency pin(std::shared_ptr<const MergedLists> lists) { return {lists->view, std::move(lists)}; }

}  // namespace

MergedLists merge_lists(const VersionState& state, TableId edge_table, Direction way, AdjacencyPart part, Row nodes,
                        Scratch* scratch) {
  const StoredLists stored(state, edge_table, way);
  const NodeRange all{.begin = 0, .end = nodes};
  Array<LinkChange> changes;
  collect_changes(state.table(TypeId::Edge, edge_table).links_of(way), all, changes);
  const bool only_grew = changes.empty() && stored.nodes > 0;
  MergedLists merged = ListMerger(stored, only_grew ? AdjacencyPart::Offsets : part).merge({&all, 1}, changes, scratch);
  if (only_grew) {
    stored.verify(all, part);
    merged.part = part;
    merged.view.neighbors = stored.view.neighbors;
    merged.view.edges = stored.view.edges;
  }
  return merged;
}

PinnedAdjacency pin_cached_adjacency(const VersionState& state, TableId edge_table, Direction way, AdjacencyPart part,
                                     const ElementRows& nodes) {
  const TableLayer& edges = state.table(TypeId::Edge, edge_table);
  const LinkLayer& layer = edges.links_of(way);
  const TableId from = state.definitions().edges[edge_table].from(way);
  const Row node_count = state.table(TypeId::Node, from).rows;
  const Row stored_nodes = state.definitions().nodes[from].rows;
  const auto pin_stored = [&]() -> PinnedAdjacency {
    return {state.stored->pin_adjacency(edge_table, way, part, nodes), nullptr};
  };
  if (nodes.selected.empty() || (layer.changes.empty() && node_count == stored_nodes)) return pin_stored();
  // Versions that share this layer differ only in how many nodes without edges follow.
  std::shared_ptr<const MergedLists> merged = layer.merged.get();
  if (merged && merged->nodes >= node_count && merged->part >= part) return pin(std::move(merged));

  const Array<NodeRange> ranges = ranges_of(nodes);
  Array<LinkChange> changes;
  for (const NodeRange range : ranges) collect_changes(layer, range, changes);
  const bool as_stored = changes.empty() && ranges.back().end <= stored_nodes;
  if (!as_stored) {
    const StoredLists stored(state, edge_table, way);
    merged = std::make_shared<MergedLists>(ListMerger(stored, part).merge(ranges, changes, nullptr));
  }

  // In units of one copied entry.
  constexpr std::uint64_t per_search = 32;
  constexpr std::uint64_t unset_offsets_per_unit = 32;
  const auto entries = [&](std::uint64_t count) { return part == AdjacencyPart::Offsets ? 0 : count; };
  std::uint64_t cost = (per_search * (ranges.size() + changes.size())) + nodes.selected.size();
  if (!as_stored) {
    cost += entries(merged->view.begin(merged->nodes)) + ((merged->nodes - ranges[0].begin) / unset_offsets_per_unit);
  }
  const std::uint64_t price =
      node_count + (layer.changes.empty() ? 0 : entries(edges.rows)) + (per_search * (layer.changes.size() + 8));
  layer.merged.spend(cost, price, [&] {
    const std::shared_ptr<const MergedLists> known = layer.merged.get();
    auto whole = std::make_shared<MergedLists>(
        merge_lists(state, edge_table, way, known ? std::max(part, known->part) : part, node_count, nullptr));
    const std::span offsets(whole->view.offsets, std::size_t{node_count} + 1);
    if (std::ranges::equal(offsets, std::views::iota(Row{0}, node_count + 1))) whole->view.offsets = nullptr;
    return whole;
  });
  return as_stored ? pin_stored() : pin(std::move(merged));
}

void VersionState::find_links(TableId edge_table, Direction way, Row node, Row far, Array<Link>& found) const {
  const StoredLists lists(*this, edge_table, way);
  lists.verify({.begin = node, .end = node + 1}, AdjacencyPart::Edges);
  const Link first{.from = node, .to = far == no_row ? 0 : far, .edge = 0};
  Row position = lists.position_of(first, false);
  const Row end = lists.begin(node + 1);
  const auto take_stored_before = [&](const Link& limit) {
    for (; position < end; ++position) {
      const Link link{.from = node, .to = lists.view.neighbors[position], .edge = lists.view.edge(position)};
      if (LinkChange::key_of(link) >= LinkChange::key_of(limit)) return;
      found.push_back(link);
    }
  };
  table(TypeId::Edge, edge_table).links_of(way).changes.scan(LinkChange::key_of(first), [&](const LinkChange& change) {
    if (change.link.from != node || change.link.to > far) return false;
    take_stored_before(change.link);
    if (change.removed) {
      ++position;
    } else {
      found.push_back(change.link);
    }
    return true;
  });
  take_stored_before({.from = node, .to = far, .edge = no_row});
}

}  // namespace sheaf

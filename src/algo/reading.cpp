#include "algo/reading.h"

#include <algorithm>
#include <numeric>

#include "exec/path/formulas.h"
#include "graph/label_reader.h"
#include "graph/row_block.h"

namespace sheaf::algo {
namespace {

/// For a table that `may_have` the labels: whether some of its elements may lack them all.
bool may_lack(const ElementTable& table, const LabelChoice& labels) {
  return labels && std::ranges::none_of(*labels, [&](const std::string& label) {
           return table.has_label(label) && !table.find_label_column(label);
         });
}

/// For each row of a table, whether it holds an element that has one of the labels.
Array<std::uint8_t> choose_rows(const Execution& execution, TypeId kind, TableId table, Row rows,
                                const LabelChoice& labels) {
  const GraphSnapshot& graph = execution.graph;
  const bool reads_labels = may_lack(graph.schema().table(kind, table), labels);
  const LabelReader reader(kind, graph.schema());
  Array<std::uint8_t> chosen(rows, 0);
  for_ranges(execution.work, rows, [&](Row begin, Row end, unsigned /*lane*/) {
    paths::await(execution, [&] {
      const RowBlock block(graph, kind, table, begin, end - begin);
      std::uint8_t* const out = chosen.data() + begin;
      if (!reads_labels || block.live().empty()) return block.live().for_each([&](std::size_t at) { out[at] = 1; });
      const MutableVectorPtr elements = make_flat(kind, end - begin);
      std::copy_n(block.rows().ids, end - begin, elements->data<ElementId>());
      const TableGroups groups = group_by_table(elements, block.live());
      for (const std::string& label : *labels) {
        const VectorPtr has = reader.has(label, graph, *elements, groups);
        block.live().for_each([&](std::size_t at) { out[at] |= has->data<std::uint8_t>()[at]; });
      }
    });
  });
  return chosen;
}

Row row_limit(const Execution& execution, TypeId kind, TableId table) {
  Row rows = 0;
  paths::await(execution, [&] { rows = execution.graph.row_limit(kind, table); });
  return rows;
}

/// A hop that is readable for all nodes.
struct Source {
  Hop hop;
  const NodeNumbers::Table& from;
  const NodeNumbers::Table& to;
  PinnedAdjacency adjacency;
  Array<std::uint8_t> chosen;  ///< By the edge's row. Empty if all have a wanted label.

  [[nodiscard]] bool keeps_all() const { return to.is_whole() && chosen.empty() && !hop.skip_loops; }

  /// Calls `visit(neighbor, position)` for each edge of `node` that is kept.
  template <class Visit>
  void for_each(Node node, Visit&& visit) const {
    const Row row = from.row(node);
    const Node skipped = hop.skip_loops ? node : no_row;
    for (Row at = adjacency.begin(row), end = adjacency.end(row); at < end; ++at) {
      const Node far = to.number(adjacency.neighbors[at]);
      if (far != no_row && far != skipped && (chosen.empty() || chosen[adjacency.edge(at)] != 0)) visit(far, at);
    }
  }
};

Source pin(const Execution& execution, const NodeNumbers& nodes, const Hop& hop, const LabelChoice& labels,
           bool with_edges) {
  const GraphSnapshot& graph = execution.graph;
  Source source{.hop = hop, .from = nodes.tables()[hop.from], .to = nodes.tables()[hop.to]};
  if (may_lack(graph.schema().edges[hop.edges], labels)) {
    source.chosen =
        choose_rows(execution, TypeId::Edge, hop.edges, row_limit(execution, TypeId::Edge, hop.edges), labels);
  }
  const AdjacencyPart part = with_edges || !source.chosen.empty() ? AdjacencyPart::Edges : AdjacencyPart::Neighbors;
  const auto pin_rows = [&](Row begin, Row end) {
    const ElementId first = element_id(hop.from, begin);
    const Selection all = Selection::all(end - begin);
    PinnedAdjacency adjacency;
    paths::await(execution, [&] {
      adjacency = graph.pin_adjacency(hop.edges, hop.direction, part,
                                      {.ids = &first, .selected = all, .size = all.size(), .consecutive = true});
    });
    return adjacency;
  };
  // Stored lists are mapped and verified when first pinned, which threads can share.
  if (graph.schema().lazy_provider == nullptr && graph.has_whole_adjacency(hop.edges, hop.direction)) {
    for_ranges(
        execution.work, source.from.rows, [&](Row begin, Row end, unsigned /*lane*/) { pin_rows(begin, end); }, 65536);
  }
  source.adjacency = pin_rows(0, source.from.rows);
  return source;
}

/// The provider's own arrays, if they are right as they are. Offsets are made anew if they do not cover all nodes.
std::optional<Arcs> borrow(const Source& source, Row nodes) {
  const Adjacency& adjacency = source.adjacency;
  if (!source.keeps_all() || !source.from.is_whole() || source.to.first != 0 || adjacency.begin(0) != 0) {
    return std::nullopt;
  }
  Arcs arcs{{nodes, adjacency.offsets, adjacency.neighbors, {source.adjacency.owner}}};
  arcs.rows = adjacency.edges;
  arcs.table = source.hop.edges;
  if (adjacency.offsets != nullptr && source.from.count == nodes) return arcs;
  const Buffer offsets = Buffer::of<Row>(std::size_t{nodes} + 1);
  Row* const own = std::fill_n(offsets.as<Row>(), source.from.first, 0);
  for (Row row = 0; row < source.from.rows; ++row) own[row] = adjacency.begin(row);
  std::fill(own + source.from.rows, offsets.as<Row>() + nodes + 1, adjacency.end(source.from.rows - 1));
  arcs.offsets = offsets.as<Row>();
  arcs.owners.push_back(offsets.owner());
  return arcs;
}

/// Copies the edges of several hops into one list for each node.
class ArcWriter {
 public:
  ArcWriter(Node* neighbors, ElementId* ids) : neighbors_(neighbors), ids_(ids) {}

  /// Adds to the list that begins at `begin` and so far ends at `end`, and returns its new end.
  Row add(const Source& source, Node node, Row begin, Row end) {
    Row size = end;
    if (source.keeps_all()) {
      const Row row = source.from.row(node);
      const Row first = source.adjacency.begin(row);
      const Row count = source.adjacency.degree(row);
      const Row* const far = source.adjacency.neighbors + first;
      for (std::size_t i = 0, base = source.to.first; i < count; ++i) neighbors_[end + i] = far[i] + base;
      for (Row i = 0; ids_ != nullptr && i < count; ++i) {
        ids_[end + i] = element_id(source.hop.edges, source.adjacency.edge(first + i));
      }
      size += count;
    } else {
      source.for_each(node, [&](Node far, Row position) {
        if (ids_ != nullptr) ids_[size] = element_id(source.hop.edges, source.adjacency.edge(position));
        neighbors_[size++] = far;
      });
    }
    if (begin < end && end < size && neighbors_[end] < neighbors_[end - 1]) merge(begin, end, size);
    return size;
  }

 private:
  /// Merges two sorted runs from the back, without a branch on the data.
  void merge(std::size_t begin, std::size_t middle, std::size_t end) {
    later_.assign(neighbors_ + middle, neighbors_ + end);
    if (ids_ != nullptr) later_ids_.assign(ids_ + middle, ids_ + end);
    std::size_t left = end - middle;
    while (left != 0 && middle != begin) {
      const Node own = neighbors_[middle - 1];
      const Node other = later_[left - 1];
      const auto takes_own = static_cast<std::size_t>(own > other);
      neighbors_[--end] = std::max(own, other);
      if (ids_ != nullptr) ids_[end] = *(takes_own != 0 ? &ids_[middle - 1] : &later_ids_[left - 1]);
      middle -= takes_own;
      left -= 1 - takes_own;
    }
    std::copy_n(later_.data(), left, neighbors_ + begin);
    if (ids_ != nullptr) std::copy_n(later_ids_.data(), left, ids_ + begin);
  }

  Node* neighbors_;
  ElementId* ids_;
  Array<Node> later_;
  Array<ElementId> later_ids_;
};

/// Calls `visit(source, node)` for each source, and each node in the range that is in the table where it starts.
template <class Visit>
void for_each_start(std::span<const Source> sources, Node begin, Node end, Visit&& visit) {
  for (const Source& source : sources) {
    const Node stop = std::min(end, source.from.first + source.from.count);
    for (Node node = std::max(begin, source.from.first); node < stop; ++node) visit(source, node);
  }
}

Arcs copy(const WorkContext& work, std::span<const Source> sources, Row nodes, bool with_edges) {
  const Buffer offsets = Buffer::of_zeros<Row>(std::size_t{nodes} + 1);
  Row* const sizes = offsets.as<Row>() + 1;
  const auto count = [&](const Source& source, Node node) {
    std::uint64_t size = sizes[node];
    if (source.keeps_all()) {
      size += source.adjacency.degree(source.from.row(node));
    } else {
      source.for_each(node, [&](Node /*far*/, Row /*position*/) { ++size; });
    }
    sizes[node] = static_cast<Row>(std::min<std::uint64_t>(size, no_row));
  };
  for_ranges(
      work, nodes, [&](Node begin, Node end, unsigned /*lane*/) { for_each_start(sources, begin, end, count); }, 4096);
  const Row total = sum_sizes(offsets.as<Row>(), nodes);
  const Buffer neighbors = Buffer::of<Node>(total);
  const Buffer ids = with_edges ? Buffer::of<ElementId>(total) : Buffer();
  Arcs arcs{make_lists(nodes, offsets, neighbors)};
  arcs.ids = ids.as<ElementId>();
  arcs.owners.push_back(ids.owner());
  for_ranges(work, arcs, [&](Node begin, Node end, unsigned /*lane*/) {
    ArcWriter writer(neighbors.as<Node>(), ids.as<ElementId>());
    Array<Row> ends(arcs.offsets + begin, arcs.offsets + end);
    for_each_start(sources, begin, end, [&](const Source& source, Node node) {
      ends[node - begin] = writer.add(source, node, arcs.begin(node), ends[node - begin]);
    });
  });
  return arcs;
}

}  // namespace

bool may_have(const ElementTable& table, const LabelChoice& labels) {
  return !labels || std::ranges::any_of(*labels, [&](const std::string& label) {
    return table.has_label(label) || table.find_label_column(label);
  });
}

NodeNumbers number_nodes(const Execution& execution, const LabelChoice& labels) {
  const GraphSchema& schema = execution.graph.schema();
  std::vector<NodeNumbers::Table> tables(schema.nodes.size());
  std::uint64_t total = 0;
  for (TableId id = 0; id < tables.size(); ++id) {
    NodeNumbers::Table& table = tables[id];
    const NodeTable& described = schema.nodes[id];
    table.first = static_cast<Node>(total);
    table.rows = described.rows;
    if (!may_have(described, labels)) continue;
    table.count = table.rows = row_limit(execution, TypeId::Node, id);
    if (described.holes != 0 || schema.lazy_provider != nullptr || may_lack(described, labels)) {
      const Array<std::uint8_t> chosen = choose_rows(execution, TypeId::Node, id, table.rows, labels);
      table.count = static_cast<Row>(std::ranges::count(chosen, 1));
      if (table.count != 0 && !table.is_whole()) {
        table.numbers.resize(table.rows, no_row);
        table.kept.reserve(table.count);
        for (Row row = 0; row < table.rows; ++row) {
          if (chosen[row] == 0) continue;
          table.numbers[row] = table.first + static_cast<Row>(table.kept.size());
          table.kept.push_back(row);
        }
      }
    }
    total += table.count;
    if (total >= std::uint64_t{1} << 31U) {
      throw Error(status::limit_exceeded, "an algorithm cannot cover more than 2 billion nodes", std::nullopt,
                  "choose fewer with the option `nodes`");
    }
  }
  return NodeNumbers(std::move(tables));
}

Arcs read_arcs(const Execution& execution, const NodeNumbers& nodes, std::span<const Hop> hops,
               const LabelChoice& labels, bool with_edges) {
  std::vector<Source> sources;
  for (const Hop& hop : hops) sources.push_back(pin(execution, nodes, hop, labels, with_edges));
  if (sources.size() == 1) {
    if (std::optional<Arcs> borrowed = borrow(sources[0], nodes.size())) return std::move(*borrowed);
  }
  return copy(execution.work, sources, nodes.size(), with_edges);
}

}  // namespace sheaf::algo

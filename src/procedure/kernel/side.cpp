#include "procedure/kernel/side.h"

namespace sheaf::procedure {

SHEAF_VECTORIZED void flag_edges(const Link& link, Cells cells, std::size_t count, std::uint8_t* __restrict flags) {
  const Row* __restrict offsets = link.adjacency.offsets;
  const Cell first = link.near_first;
  if (cells.list == nullptr) {
    offsets += cells.first - first;
    for (std::size_t i = 0; i < count; ++i) flags[i] |= static_cast<std::uint8_t>(offsets[i] != offsets[i + 1]);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Row node = cells.list[i] - first;
    flags[i] |= static_cast<std::uint8_t>(offsets[node] != offsets[node + 1]);
  }
}

Side::Side(Variables& variables, const MatchStep& step, End end) : topology_(variables.topology) {
  const GraphSchema& schema = variables.environment.graph.schema();
  for (const StepArc& arc : step.arcs) {
    const EdgeTable& table = schema.edges[arc.table];
    const Direction way =
        (arc.direction == Direction::Forward) == (end == 0) ? Direction::Forward : Direction::Backward;
    const TableId near = table.from(way);
    const TableId far = table.to(way);
    if (table.rows == 0 || !contains(step.nodes[end].tables, near) || !contains(step.nodes[1 - end].tables, far))
      continue;
    links_.push_back({.edges = arc.table,
                      .direction = way,
                      .near = near,
                      .far = far,
                      .near_first = topology_.first(near),
                      .far_first = topology_.first(far),
                      .skips_loops = arc.skips_loops && near == far && table.self_loops != 0});
    if (!std::ranges::contains(tables_, near)) tables_.push_back(near);
    edges_ += table.rows;
    most_degree_ += table.degrees(way).max;
  }
  std::ranges::sort(tables_);
  nodes_ = count_nodes(topology_, tables_, nullptr);
}

void Side::pin(AdjacencyPart part) {
  if (pinned_ >= part) return;
  for (Link& link : links_) link.adjacency = topology_.adjacency(link.edges, link.direction, part);
  pinned_ = part;
}

std::uint64_t Side::edges_of(ActiveSet* among) {
  if (among == nullptr) return edges_;
  // Where no node has many more edges than the average, that is near enough.
  constexpr std::uint64_t even = 8;
  const std::uint64_t average = (edges_ + nodes_ - 1) / std::max<std::uint64_t>(nodes_, 1);
  if (most_degree_ <= even * average) return nodes(among) * average;
  pin(AdjacencyPart::Offsets);
  std::uint64_t edges = 0;
  for (const Link& link : links_) {
    const Row* offsets = link.adjacency.offsets;
    const Row rows = topology_.rows(link.near);
    if (!among->is_dense()) {
      for (const Cell cell : among->list()) {
        if (const Row node = cell - link.near_first; node < rows) edges += offsets[node + 1] - offsets[node];
      }
      continue;
    }
    // A large set is sampled. The stride is odd, as hubs tend to have round numbers.
    const std::size_t stride = among->size() < 65536 ? 1 : 7;
    const std::uint64_t* words = among->bits() + (link.near_first / 64);
    for (std::size_t word = 0; word < bitmap_words(rows); word += stride) {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        const std::size_t node = (word * 64) + std::countr_zero(bits);
        edges += stride * (offsets[node + 1] - offsets[node]);
      }
    }
  }
  return edges;
}

Selection Side::with_edges(const NodeBatch& nodes) const {
  const Buffer flags = Buffer::of_zeros<std::uint8_t>(nodes.size);
  for (const Link& link : links_) {
    if (link.near != nodes.table) continue;
    flag_edges(link, nodes.cells, nodes.size, flags.as<std::uint8_t>());
  }
  if (std::memchr(flags.as<char>(), 0, nodes.size) == nullptr) return nodes.rows;
  return nodes.rows.where(flags.as<std::uint8_t>());
}

}  // namespace sheaf::procedure

#include "procedure/kernel/node_scan.h"

namespace sheaf::procedure {

std::uint64_t count_nodes(const Topology& topology, const TableSet& tables, const ActiveSet* among) {
  std::uint64_t nodes = 0;
  for (const TableId table : tables) nodes += topology.rows(table);
  return among != nullptr ? std::min<std::uint64_t>(nodes, among->size()) : nodes;
}

bool holds_all(const Topology& topology, const TableSet& tables, const ActiveSet& set) {
  if (set.size() < count_nodes(topology, tables, nullptr)) return false;
  return std::ranges::all_of(tables, [&](TableId table) {
    const std::uint64_t* words = set.bits() + (topology.first(table) / 64);
    std::uint64_t held = 0;
    for (std::size_t word = 0; word < bitmap_words(topology.rows(table)); ++word) held += std::popcount(words[word]);
    return held == topology.rows(table);
  });
}

void NodeScan::add_morsels(TableId table, Row begin, Row end, Row step) {
  while (begin < end) {
    morsels_.push_back({.table = table, .begin = begin, .end = begin + std::min(step, end - begin)});
    begin = morsels_.back().end;
  }
}

void NodeScan::plan(const TableSet& tables, ActiveSet* among, std::uint64_t work) {
  constexpr std::uint64_t morsel_work = 32768;
  constexpr std::uint64_t most_nodes = 65536;
  const Topology& topology = variables_.topology;
  const bool eager = variables_.environment.settings.eager_parallelism;
  among_ = among;
  dense_ = among == nullptr || among->is_dense();
  morsels_.clear();
  const std::uint64_t nodes = count_nodes(topology, tables, dense_ ? nullptr : among);
  auto step = static_cast<Row>(std::clamp<std::uint64_t>(morsel_work * nodes / (work + 1), 1, most_nodes));
  if (eager) step = std::min(step, variables_.batch_size());
  if (dense_) {
    // Whole batches, where a morsel has room for one.
    step = std::max(std::bit_floor(step), 64U);
    for (const TableId table : tables) add_morsels(table, 0, topology.rows(table), step);
    return;
  }
  const std::span<const Cell> listed = among->list();
  if (topology.tables() == 1 && !tables.empty()) {
    list_ = listed.data();
    return add_morsels(0, 0, among->size(), step);
  }
  by_table_.resize(listed.size() + 1);
  list_ = by_table_.data();
  Row end = 0;
  for (const TableId table : tables) {
    const Row begin = end;
    for (const Cell first = topology.first(table), rows = topology.rows(table); const Cell cell : listed) {
      by_table_[end] = cell;
      end += static_cast<Row>(cell - first < rows);
    }
    add_morsels(table, begin, end, step);
  }
}

NodeBatch NodeScan::batch(TableId table, Row begin, Row size) const {
  if (!dense_) return {.table = table, .cells = {.list = list_ + begin}, .size = size, .rows = Selection::all(size)};
  NodeBatch nodes{.table = table, .cells = {.first = variables_.topology.first(table) + begin}, .size = size};
  if (among_ != nullptr) {
    nodes.rows = select_bits(among_->bits(), nodes.cells.first, size);
  } else if (const std::uint64_t* live = variables_.topology.live_rows(table)) {
    nodes.rows = select_bits(live, begin, size);
  } else {
    nodes.rows = Selection::all(size);
  }
  return nodes;
}

}  // namespace sheaf::procedure

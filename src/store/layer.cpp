#include "store/layer.h"

#include <bit>

namespace sheaf {

Holes::Holes(const Region& stored) {
  stored.verify_all();
  for (const HoleWord& word : std::span(stored.as<HoleWord>(), stored.size() / sizeof(HoleWord))) words_.put(word);
}

Row Holes::next(Row from) const {
  Row found = no_row;
  words_.scan(from / 64, [&](const HoleWord& word) {
    const std::uint64_t bits = word.index == from / 64 ? word.bits & (~std::uint64_t{0} << (from % 64)) : word.bits;
    if (bits != 0) found = static_cast<Row>((word.index * 64) + std::countr_zero(bits));
    return bits == 0;
  });
  return found;
}

Selection Holes::others(const ElementRows& rows) const {
  const Selection& selected = rows.selected;
  if (selected.empty() || words_.empty()) return selected;
  if (!rows.consecutive) return selected.filter([&](std::size_t at) { return !contains(row_of(rows.ids[at])); });

  const Row first = row_of(rows.ids[selected[0]]);
  const std::size_t count = bitmap_words((first % 64) + std::size_t{selected.size()});
  Array<std::uint64_t> bits;
  words_.scan(first / 64, [&](const HoleWord& word) {
    if (word.index - (first / 64) >= count) return false;
    bits.resize(count, 0);
    bits[word.index - (first / 64)] = word.bits;
    return true;
  });
  if (bits.empty()) return selected;
  return selected.filter([in = bits.data(), start = selected[0], skipped = first % 64](std::size_t at) {
    return !test_bit(in, at - start + skipped);
  });
}

void Holes::set(Row row, bool is_hole) {
  const HoleWord* old = words_.find(row / 64);
  HoleWord word = old != nullptr ? *old : HoleWord{.index = row / 64, .bits = 0};
  (is_hole ? set_bit : clear_bit)(&word.bits, row % 64);
  if (word.bits != 0) {
    words_.put(word);
  } else {
    words_.erase(word.index);
  }
}

std::shared_ptr<TableLayer> TableLayer::of(const GraphData& data, TypeId kind, TableId table) {
  const ElementTable& own = data.schema.table(kind, table);
  auto layer = std::make_shared<TableLayer>();
  layer->rows = own.rows;
  layer->hole_count = own.holes;
  layer->rows_at_shape = own.live_rows();
  if (const RegionPtr& holes = data.table(kind, table).holes) {
    layer->stored_holes = std::make_shared<StoredHoles>();
    layer->stored_holes->region = holes;
  }
  layer->columns.resize(own.columns.size());
  for (auto& column : layer->columns) column = std::make_shared<ColumnLayer>();
  layer->indexes.resize(own.indexes.size());
  if (kind == TypeId::Edge) {
    const EdgeTable& edges = data.schema.edges[table];
    layer->links = {std::make_shared<LinkLayer>(), std::make_shared<LinkLayer>()};
    layer->degrees = {edges.out_degrees, edges.in_degrees};
    layer->self_loops = edges.self_loops;
  }
  return layer;
}

const Holes& TableLayer::holes() const {
  if (!stored_holes) return own_holes;
  const std::scoped_lock lock(stored_holes->mutex);
  if (!stored_holes->read) stored_holes->read.emplace(*stored_holes->region);
  return *stored_holes->read;
}

void VersionState::read_end_points(TableId edge_table, const ElementRows& edges, Row* sources,
                                   Row* destinations) const {
  const PersistentSet<EdgeEnds>& ends = table(TypeId::Edge, edge_table).ends;
  if (ends.empty()) return stored->read_end_points(edge_table, edges, sources, destinations);
  const Selection rest = edges.selected.filter([&](std::size_t at) {
    const EdgeEnds* own = ends.find(row_of(edges.ids[at]));
    if (own == nullptr) return true;
    sources[at] = own->link.from;
    destinations[at] = own->link.to;
    return false;
  });
  stored->read_end_points(edge_table, {.ids = edges.ids, .selected = rest, .size = edges.size}, sources, destinations);
}

void VersionState::find_stored_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows,
                                    Row* found) const {
  stored->find_keys(node_table, key, rows, found);
  const TableLayer& layer = table(TypeId::Node, node_table);
  if (!layer.changed) return;
  const PersistentSet<Patch>& patches = layer.columns[definitions().nodes[node_table].key[0]]->patches;
  const Holes& holes = layer.holes();
  const Row stored_nodes = definitions().nodes[node_table].rows;
  // The usual patches of a key are those of appended nodes, which hide no stored key.
  bool hides = layer.hole_count != 0;
  patches.scan(0, [&](const Patch& first) {
    hides = hides || first.row < stored_nodes;
    return false;
  });
  if (!hides) return;
  rows.for_each([&](std::size_t at) {
    if (found[at] != no_row && (holes.contains(found[at]) || patches.find(found[at]) != nullptr)) found[at] = no_row;
  });
}

Row VersionState::find_layer_key(TableId node_table, std::span<const Cell> key) const {
  const TableLayer& layer = table(TypeId::Node, node_table);
  if (layer.keys.empty()) return no_row;
  const std::vector<ColumnId>& columns = definitions().nodes[node_table].key;
  const KeyEntry first{.hash = hash_cells(key), .row = 0};
  Row found = no_row;
  layer.keys.scan(first.key(), [&](const KeyEntry& entry) {
    if (entry.hash != first.hash) return false;
    for (std::size_t part = 0; part < key.size(); ++part) {
      if (layer.columns[columns[part]]->patches.find(entry.row)->cell.canonical() != key[part].canonical()) return true;
    }
    found = entry.row;
    return false;
  });
  return found;
}

void VersionState::find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows,
                             Row* found) const {
  find_stored_keys(node_table, key, rows, found);
  if (table(TypeId::Node, node_table).keys.empty()) return;
  const Selection missing = rows.filter([found](std::size_t at) { return found[at] == no_row; });
  if (missing.empty()) return;
  boost::container::small_vector<Cells, 2> columns;
  for (const VectorPtr& column : key) columns.emplace_back(column, missing);
  KeyCells cells(key.size());
  missing.for_each([&](std::size_t at) {
    for (std::size_t part = 0; part < cells.size(); ++part) cells[part] = columns[part][at];
    found[at] = find_layer_key(node_table, {cells.data(), cells.size()});
  });
}

}  // namespace sheaf

#include "store/layer_editor.h"

#include <fmt/ranges.h>

#include <ranges>

#include "graph/indexes.h"
#include "vector/exact_value.h"

namespace sheaf {
namespace {

/// About what an entry takes in a set whose nodes are part full.
template <class Entry>
constexpr std::size_t entry_bytes = sizeof(Entry) * 3 / 2;

std::uint64_t new_edit() {
  static std::atomic<std::uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

Link reversed(const Link& link) { return {.from = link.to, .to = link.from, .edge = link.edge}; }

Holes& own_holes(TableLayer& layer) {
  if (layer.stored_holes) layer.own_holes = layer.holes();
  layer.stored_holes = nullptr;
  return layer.own_holes;
}

}  // namespace

std::string describe_elements(TypeId kind, std::span<const std::string> labels) {
  const std::string_view elements = kind == TypeId::Node ? "nodes" : "edges";
  if (labels.empty()) return fmt::format("{} without a label", elements);
  return fmt::format("{} {}", fmt::join(labels, "&"), elements);
}

std::string describe_key(const NodeTable& table, std::span<const Cell> key) {
  std::vector<std::string> parts;
  for (const ColumnId column : table.key) {
    parts.push_back(fmt::format("{} = {}", table.columns[column].name, show_value(key[parts.size()].value())));
  }
  return fmt::format("the key {} of {}", fmt::join(parts, ", "), describe_elements(TypeId::Node, table.labels));
}

LayerEditor::LayerEditor(GraphVersionPtr start, bool replays)
    : replays_(replays), state_(start->state()), edit_(new_edit()), published_(std::move(start)) {}

void LayerEditor::record(Step step, TableRef table, std::initializer_list<Row> numbers) {
  if (replays_) return;
  ByteWriter out(records_);
  if (table != recorded_table_) {
    out.number(static_cast<std::uint64_t>(table.kind == TypeId::Node ? Step::NodeTable : Step::EdgeTable));
    out.number(table.id);
    recorded_table_ = table;
  }
  out.number(static_cast<std::uint64_t>(step));
  for (const Row number : numbers) out.number(number);
}

std::string LayerEditor::take_records() {
  recorded_table_ = {};
  return std::exchange(records_, {});
}

template <class Part>
Part& LayerEditor::own(std::shared_ptr<Part>& part) {
  if (part->edit != edit_) {
    part = std::make_shared<Part>(*part);
    part->edit = edit_;
  }
  return *part;
}

std::shared_ptr<TableLayer>& LayerEditor::slot(TableRef table) {
  const std::size_t place = TableBlock::place_of(table.kind, table.id);
  if (place / TableBlock::size == state_.blocks.size()) state_.blocks.push_back(std::make_shared<TableBlock>());
  edited_ = true;
  return own(state_.blocks[place / TableBlock::size]).tables[place % TableBlock::size];
}

TableLayer& LayerEditor::change(TableRef table, std::size_t bytes) {
  TableLayer& layer = own(slot(table));
  layer.changed = true;
  state_.bytes += bytes;
  return layer;
}

void LayerEditor::follow_size(TableLayer& layer) {
  constexpr std::uint64_t slack = 64;
  const auto [low, high] = std::minmax({layer.live_rows(), layer.rows_at_shape});
  if (high <= (2 * std::uint64_t{low}) + slack) return;
  layer.rows_at_shape = layer.live_rows();
  reshape();
}

void LayerEditor::mark_stale(TableRef table, Row row, std::optional<ColumnId> column) {
  const std::vector<IndexDescription>& indexes = definition(table).indexes;
  for (std::size_t index = 0; index < indexes.size(); ++index) {
    if (!column || std::ranges::contains(indexes[index].columns, *column)) stale_[{table, index}].rows.push_back(row);
  }
}

LayerEditor::FreeRows& LayerEditor::free_rows(TableRef table) {
  const auto [entry, is_new] = free_.try_emplace(table);
  if (is_new) entry->second.holes = layer(table).holes();
  return entry->second;
}

Row LayerEditor::free_row(TableRef table) {
  const TableLayer& own = layer(table);
  if (own.hole_count > 0) {
    FreeRows& free = free_rows(table);
    free.next = free.holes.next(free.next);
    if (free.next != no_row) return free.next++;
  }
  if (own.rows == no_row - 1) {
    throw Error(status::limit_exceeded, fmt::format("there can be at most 4,294,967,294 {}",
                                                    describe_elements(table.kind, definition(table).labels)));
  }
  return own.rows;
}

TableLayer& LayerEditor::add_row(TableRef table, Row row) {
  TableLayer& layer = change(table, 1);
  if (row < layer.rows) {
    own_holes(layer).set(row, false);
    --layer.hole_count;
    for (ColumnId column = 0; column < layer.columns.size(); ++column) put(table, layer, column, row, {});
  } else {
    // A checkpoint drops the holes at a table's end, and records from before it may name a row past them.
    for (; layer.rows < row; ++layer.rows, ++layer.hole_count) own_holes(layer).set(layer.rows, true);
    ++layer.rows;
  }
  follow_size(layer);
  mark_stale(table, row, std::nullopt);
  return layer;
}

void LayerEditor::remove_row(TableRef table, Row row) {
  if (!replays_) free_rows(table);
  TableLayer& layer = change(table, entry_bytes<HoleWord>);
  own_holes(layer).set(row, true);
  ++layer.hole_count;
  follow_size(layer);
  mark_stale(table, row, std::nullopt);
}

void LayerEditor::uncover(DegreeStatistics& degrees) {
  if (std::exchange(degrees.covers_nodes, false)) reshape();
}

void LayerEditor::add_node(TableId table, Row row) {
  record(Step::Add, {TypeId::Node, table}, {row});
  if (!std::exchange(add_row({TypeId::Node, table}, row).may_be_covered, false)) return;
  const std::vector<EdgeTable>& edges = state_.definitions().edges;
  for (TableId id = 0; id < edges.size(); ++id) {
    for (const Direction way : {Direction::Forward, Direction::Backward}) {
      if (edges[id].from(way) == table) uncover(own(slot({TypeId::Edge, id})).degrees[static_cast<std::size_t>(way)]);
    }
  }
}

void LayerEditor::remove_node(TableId table, Row row) {
  record(Step::Remove, {TypeId::Node, table}, {row});
  if (const std::optional<KeyEntry> entry = key_entry(table, row)) {
    change({TypeId::Node, table}, 0).keys.erase(entry->key());
  }
  remove_row({TypeId::Node, table}, row);
}

void LayerEditor::toggle_link(TableLayer& layer, const Link& link, bool removed) {
  for (const std::size_t way : {0, 1}) {
    PersistentSet<LinkChange>& changes = own(layer.links[way]).changes;
    const LinkChange change{.link = way == 0 ? link : reversed(link), .removed = removed};
    // An entry for the same link is the opposite change.
    if (!changes.erase(change.key())) changes.put(change);
  }
  state_.bytes += 2 * entry_bytes<LinkChange>;
}

void LayerEditor::link(TableId table, TableLayer& layer, const Link& link) {
  toggle_link(layer, link, false);
  layer.ends.put({link});
  state_.bytes += entry_bytes<EdgeEnds>;
  const EdgeTable& edges = state_.definitions().edges[table];
  if (edges.source == edges.destination && link.from == link.to) {
    if (layer.self_loops == 0) reshape();
    layer.self_loops = std::min(layer.self_loops + 1, layer.rows);
  }
  for (const Direction way : {Direction::Forward, Direction::Backward}) {
    Row& max = layer.degrees[static_cast<std::size_t>(way)].max;
    if (max > 1) {
      max = std::min(max + 1, layer.rows);
      continue;
    }
    links_.clear();
    state_.find_links(table, way, way == Direction::Forward ? link.from : link.to, no_row, links_);
    max = static_cast<Row>(links_.size());
    if (max > 1) reshape();
  }
}

void LayerEditor::add_edge(TableId table, const Link& link) {
  record(Step::Add, {TypeId::Edge, table}, {link.edge, link.from, link.to});
  if (layer({TypeId::Edge, table}).rows == 0) reshape();
  this->link(table, add_row({TypeId::Edge, table}, link.edge), link);
}

void LayerEditor::move_edge(TableId table, const Link& old, Row source, Row destination) {
  record(Step::Move, {TypeId::Edge, table}, {old.edge, old.from, old.to, source, destination});
  TableLayer& layer = change({TypeId::Edge, table}, 0);
  toggle_link(layer, old, true);
  if (old.from != source) uncover(layer.degrees[0]);
  if (old.to != destination) uncover(layer.degrees[1]);
  link(table, layer, {.from = source, .to = destination, .edge = old.edge});
}

void LayerEditor::remove_edge(TableId table, const Link& link) {
  record(Step::Remove, {TypeId::Edge, table}, {link.edge, link.from, link.to});
  TableLayer& layer = change({TypeId::Edge, table}, 0);
  toggle_link(layer, link, true);
  for (DegreeStatistics& degrees : layer.degrees) uncover(degrees);
  remove_row({TypeId::Edge, table}, link.edge);
}

void LayerEditor::put(TableRef table, TableLayer& layer, ColumnId column, Row row, const Cell& cell) {
  if (!cell.is_null() || row < stored_rows(*state_.stored->data().table(table.kind, table.id).columns[column])) {
    own(layer.columns[column]).patches.put({.row = row, .cell = state_.heap.keep(cell)});
    state_.bytes += entry_bytes<Patch> + cell.size;
  } else if (layer.columns[column]->patches.find(row) != nullptr) {
    own(layer.columns[column]).patches.erase(row);
  }
}

void LayerEditor::set(TableRef table, ColumnId column, Row row, const Cell& cell) {
  record(Step::Set, table, {row, column});
  if (!replays_) ByteWriter(records_).cell(cell);
  put(table, change(table, 1), column, row, cell);
  mark_stale(table, row, column);
}

std::optional<KeyEntry> LayerEditor::key_entry(TableId table, Row row) const {
  KeyCells key;
  for (const ColumnId column : state_.definitions().nodes[table].key) {
    const Patch* patch = layer({TypeId::Node, table}).columns[column]->patches.find(row);
    if (patch == nullptr) return std::nullopt;
    key.push_back(patch->cell);
  }
  if (key.empty()) return std::nullopt;
  return KeyEntry{.hash = hash_cells({key.data(), key.size()}), .row = row};
}

void LayerEditor::drop_key(TableId table, Row row) {
  const TableRef nodes{TypeId::Node, table};
  record(Step::DropKey, nodes, {row});
  TableLayer& layer = change(nodes, 1);
  if (const std::optional<KeyEntry> entry = key_entry(table, row)) {
    layer.keys.erase(entry->key());
    return;
  }
  const ElementId id = row;
  for (const ColumnId column : state_.definitions().nodes[table].key) {
    put(nodes, layer, column, row, state_.read_cells(TypeId::Node, table, column, {&id, 1})[0]);
  }
}

void LayerEditor::add_key(TableId table, Row row) {
  record(Step::AddKey, {TypeId::Node, table}, {row});
  const std::optional<KeyEntry> entry = key_entry(table, row);
  if (!entry) ByteReader::refuse();
  change({TypeId::Node, table}, entry_bytes<KeyEntry>).keys.put(*entry);
}

void LayerEditor::define(TableChange change) {
  const TableRef table{change.kind, change.table};
  record(Step::Define, table, {});
  if (replays_) {
    update_indexes();  // While the places of the stale ones still hold.
  } else {
    add_indexes(state_.definitions().indexes, change);
    ByteWriter out(records_);
    write_change(out, change);
  }

  GraphData data = state_.stored->data();
  if (change.table == data.schema.all_tables(change.kind).size()) {
    if (change.kind == TypeId::Node) {
      data.nodes.emplace_back();
      data.schema.nodes.emplace_back();
    } else {
      data.edges.emplace_back();
      data.schema.edges.push_back({{}, change.undirected, change.source, change.destination});
    }
    slot(table) = TableLayer::of(data, change.kind, change.table);
  }
  redefine(change, data, own(slot(table)));
  state_.bytes += sizeof(TableLayer);
  reshape();
  if (replays_) version();
}

void LayerEditor::redefine(const TableChange& change, GraphData& data, TableLayer& layer) {
  const TableRef ref{change.kind, change.table};
  ElementTable& table = data.schema.table(change.kind, change.table);
  StoredTable& stored = data.table(change.kind, change.table);
  const ElementTable old = table;
  const auto old_columns = std::exchange(stored.columns, {});
  const auto old_layers = std::exchange(layer.columns, {});
  const auto is_kept = [&](ColumnId column, ColumnId as) {
    return change.columns[column].from == as && change.columns[column].definition.type == old.columns[as].type;
  };

  table.labels = change.labels;
  table.columns.clear();
  std::size_t kept = 0;
  for (const auto& [definition, from] : change.columns) {
    kept += from && is_kept(static_cast<ColumnId>(table.columns.size()), *from) ? 1 : 0;
    table.columns.push_back(definition);
    table.columns.back().statistics = from ? old.columns[*from].statistics : ColumnStatistics{.nulls = table.rows};
    const bool has_values = from && stored_rows(*old_columns[*from]) > 0;
    stored.columns.push_back(has_values ? old_columns[*from] : StoredColumn::of_nulls(definition.type, table.rows));
    layer.columns.push_back(from ? old_layers[*from] : std::make_shared<ColumnLayer>());
  }

  table.indexes = change.indexes;
  const auto old_indexes = std::exchange(stored.indexes, std::vector<StoredIndex>(table.indexes.size()));
  const auto old_index_layers = std::exchange(layer.indexes, std::vector<IndexLayerPtr>(table.indexes.size()));
  std::size_t kept_indexes = 0;
  for (std::size_t index = 0; index < table.indexes.size(); ++index) {
    const IndexDescription& own = table.indexes[index];
    const auto same = std::ranges::find_if(old.indexes, [&](const IndexDescription& other) {
      return own.unique == other.unique && std::ranges::equal(own.columns, other.columns, is_kept);
    });
    if (same == old.indexes.end()) {
      stale_[{ref, index}].is_new = true;
    } else {
      stored.indexes[index] = old_indexes[same - old.indexes.begin()];
      layer.indexes[index] = old_index_layers[same - old.indexes.begin()];
      ++kept_indexes;
    }
  }

  bool has_new_key = false;
  if (change.kind == TypeId::Node) {
    std::vector<ColumnId>& key = data.schema.nodes[change.table].key;
    // A key column without a type is in an empty table, and gets its type in the middle of the first insert.
    has_new_key = !std::ranges::equal(change.key, key, [&](ColumnId column, ColumnId as) {
      return is_kept(column, as) || (change.columns[column].from == as && old.columns[as].type == TypeId::Null);
    });
    key = change.key;
    if (has_new_key) data.nodes[change.table].index = {};
  }
  // Adding a column of nulls is the one change that leaves the segments as a checkpoint would write them.
  layer.changed = layer.changed || has_new_key || kept < old.columns.size() ||
                  kept_indexes < std::max(old.indexes.size(), table.indexes.size());
  state_.stored = std::make_shared<StoredGraph>(std::move(data));
  if (has_new_key) index_all_keys(change.table);
}

Array<ElementId> LayerEditor::live_ids(TableRef table) const {
  Array<ElementId> ids;
  const Holes& holes = layer(table).holes();
  for (Row row = 0; row < layer(table).rows; ++row) {
    if (!holes.contains(row)) ids.push_back(row);
  }
  return ids;
}

void LayerEditor::index_all_keys(TableId table) {
  const TableRef nodes{TypeId::Node, table};
  const NodeTable& definition = state_.definitions().nodes[table];
  TableLayer& layer = change(nodes, 0);
  layer.keys = {};
  if (definition.key.empty()) return;
  const Array<ElementId> ids = live_ids(nodes);
  std::vector<Cells> columns;
  for (const ColumnId column : definition.key) columns.push_back(state_.read_cells(TypeId::Node, table, column, ids));
  std::vector<Cell> key(columns.size());
  for (std::size_t at = 0; at < ids.size(); ++at) {
    for (std::size_t part = 0; part < key.size(); ++part) {
      key[part] = columns[part][at];
      put(nodes, layer, definition.key[part], row_of(ids[at]), key[part]);
    }
    const bool has_null = std::ranges::any_of(key, &Cell::is_null);
    if (has_null || state_.find_layer_key(table, key) != no_row) {
      throw Error(status::key_violation,
                  fmt::format("{} {}", describe_key(definition, key), has_null ? "has a null" : "is not unique"));
    }
    layer.keys.put({.hash = hash_cells(key), .row = row_of(ids[at])});
    state_.bytes += entry_bytes<KeyEntry>;
  }
}

void LayerEditor::publish() {
  if (!std::exchange(edited_, false)) return;
  published_ = make_version(state_);
  edit_ = new_edit();
}

void LayerEditor::update_indexes() {
  if (stale_.empty()) return;
  publish();
  for (auto& [where, stale] : stale_) {
    const auto& [table, index] = where;
    Array<Row>& rows = stale.rows;
    if (stale.is_new) rows.assign_range(live_ids(table) | std::views::transform(row_of));
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    constexpr std::size_t entry_size = 48;
    change(table, rows.size() * entry_size).indexes[index] =
        update_index(*published_, {.kind = table.kind, .table = table.id, .index = index}, rows);
  }
  publish();
  for (const auto& [where, stale] : std::exchange(stale_, {})) {
    const auto& [table, index] = where;
    if (!replays_) check_unique(*published_, {.kind = table.kind, .table = table.id, .index = index}, stale.rows);
  }
}

GraphVersionPtr LayerEditor::version() {
  update_indexes();
  publish();
  return published_;
}

}  // namespace sheaf

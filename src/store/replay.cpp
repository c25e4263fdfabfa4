// Change records read back into the steps that made them. They have passed a checksum, so the checks here only keep a
// record that belongs to another version from reaching outside a table.

#include "store/layer_editor.h"

namespace sheaf {
namespace {

void write_columns(ByteWriter& out, const std::vector<ColumnId>& columns) {
  out.number(columns.size());
  for (const ColumnId column : columns) out.number(column);
}

std::vector<ColumnId> read_columns(ByteReader& in, std::size_t limit) {
  std::vector<ColumnId> columns(in.below(limit + 1));
  for (ColumnId& column : columns) column = in.below(limit);
  return columns;
}

void require(bool holds) {
  if (!holds) ByteReader::refuse();
}

std::size_t table_count(const GraphSchema& schema, TypeId kind) {
  return kind == TypeId::Node ? schema.nodes.size() : schema.edges.size();
}

}  // namespace

void write_change(ByteWriter& out, const TableChange& change) {
  out.number(change.source);
  out.number(change.destination);
  out.number(change.undirected ? 1 : 0);
  out.number(change.labels.size());
  for (const std::string& label : change.labels) out.text(label);
  out.number(change.columns.size());
  for (const auto& [definition, from] : change.columns) {
    out.number(from ? std::uint64_t{*from} + 1 : 0);
    out.text(definition.name);
    out.type(definition.type);
    out.number(definition.not_null ? 1 : 0);
    out.number(definition.is_label ? 1 : 0);
    out.value(definition.default_value);
  }
  write_columns(out, change.key);
  out.number(change.indexes.size());
  for (const IndexDescription& index : change.indexes) {
    out.text(index.name);
    out.number(index.unique ? 1 : 0);
    write_columns(out, index.columns);
  }
}

TableChange read_change(ByteReader& in) {
  TableChange change{.source = in.below(no_row), .destination = in.below(no_row), .undirected = in.below(2) != 0};
  change.labels.resize(in.count());
  for (std::string& label : change.labels) label = in.text();
  change.columns.resize(in.count());
  for (auto& [definition, from] : change.columns) {
    if (const std::uint32_t place = in.below(no_row); place != 0) from = place - 1;
    definition.name = in.text();
    definition.type = in.type();
    definition.not_null = in.below(2) != 0;
    definition.is_label = in.below(2) != 0;
    definition.default_value = in.value();
  }
  change.key = read_columns(in, change.columns.size());
  change.indexes.resize(in.count());
  for (IndexDescription& index : change.indexes) {
    index.name = in.text();
    index.unique = in.below(2) != 0;
    index.columns = read_columns(in, change.columns.size());
  }
  return change;
}

void LayerEditor::replay_step(Step step, TableRef table, ByteReader& in) {
  const GraphSchema& schema = state_.definitions();
  const bool exists = table.id < table_count(schema, table.kind);
  if (step == Step::Define) {
    TableChange change = read_change(in);
    change.kind = table.kind;
    change.table = table.id;
    require(table.kind == TypeId::Node || std::max(change.source, change.destination) < schema.nodes.size());
    for (const TableChange::Column& column : change.columns) {
      require(!column.from || (exists && *column.from < definition(table).columns.size()));
    }
    return define(change);
  }

  require(exists);
  const Row row = in.below(no_row - 1);
  require(layer(table).is_live(row) == (step != Step::Add));
  if (step == Step::Set) {
    const ColumnId column = in.below(definition(table).columns.size());
    const TypeId type = definition(table).columns[column].type.id();
    const Cell cell = in.cell();
    require(cell.is_null() || type == cell.type || type == TypeId::Any);
    return set(table, column, row, cell);
  }
  if (table.kind == TypeId::Node) {
    if (step == Step::Add) return add_node(table.id, row);
    if (step == Step::Remove) return remove_node(table.id, row);
    if (step == Step::DropKey) return drop_key(table.id, row);
    require(step == Step::AddKey);
    return add_key(table.id, row);
  }

  const auto read_link = [&] {
    const EdgeTable& edges = schema.edges[table.id];
    return Link{.from = in.below(state_.table(TypeId::Node, edges.source).rows),
                .to = in.below(state_.table(TypeId::Node, edges.destination).rows),
                .edge = row};
  };
  const Link link = read_link();
  if (step == Step::Add) return add_edge(table.id, link);
  if (step == Step::Remove) return remove_edge(table.id, link);
  require(step == Step::Move);
  const Link moved = read_link();
  move_edge(table.id, link, moved.from, moved.to);
}

GraphVersionPtr replay(const GraphVersionPtr& version, std::string_view records) {
  using Step = LayerEditor::Step;
  LayerEditor editor(version, true);
  TableRef table;
  for (ByteReader in(records); !in.at_end();) {
    const auto step = static_cast<Step>(in.below(static_cast<std::uint64_t>(Step::Define) + 1));
    if (step == Step::NodeTable || step == Step::EdgeTable) {
      table.kind = step == Step::NodeTable ? TypeId::Node : TypeId::Edge;
      table.id = in.below(table_count(editor.state().definitions(), table.kind) + 1);
    } else {
      require(table.kind != TypeId::Null);
      editor.replay_step(step, table, in);
    }
  }
  return editor.version();
}

}  // namespace sheaf

// The procedures that describe the graph's schema.

#include <algorithm>
#include <map>
#include <set>

#include "exec/procedure.h"
#include "graph/element_count.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using Table = std::vector<std::vector<Value>>;

/// Makes a small table for each row of the arguments.
class ListingRun final : public ProcedureRun {
 public:
  ListingRun(const Procedure& procedure, const Execution& execution, const Listing& list)
      : procedure_(procedure), execution_(execution), list_(list) {}

  void start(std::vector<VectorPtr> arguments, Selection rows) override {
    arguments_ = std::move(arguments);
    rows_ = std::move(rows);
    listed_ = 0;
  }

  std::optional<ProcedureRows> next() override {
    ProcedureRows batch{.parents = Buffer::of<Row>(execution_.batch_size)};
    std::vector<VectorBuilder> columns;
    for (const Field& result : procedure_.results) columns.emplace_back(result.type);
    while (batch.size < execution_.batch_size && find_row()) {
      batch.parents.as<Row>()[batch.size++] = rows_[listed_ - 1];
      for (std::size_t i = 0; i < columns.size(); ++i) columns[i].append(table_[sent_][i]);
      ++sent_;
    }
    if (batch.size == 0) return std::nullopt;
    for (VectorBuilder& column : columns) batch.columns.push_back(column.finish());
    return batch;
  }

 private:
  bool find_row() {
    while (sent_ == table_.size() && listed_ < rows_.size()) {
      std::vector<Value> values;
      for (const VectorPtr& argument : arguments_) values.push_back(value_at(*argument, rows_[listed_]));
      table_ = list_(execution_.graph.schema(), values);
      sent_ = 0;
      ++listed_;
    }
    return sent_ < table_.size();
  }

  const Procedure& procedure_;
  const Execution& execution_;
  const Listing& list_;
  std::vector<VectorPtr> arguments_;
  Selection rows_;
  Row listed_ = 0;
  Table table_;
  std::size_t sent_ = 0;
};

/// Those that have an element, or that a closed graph declares.
std::vector<const ElementTable*> tables_in_use(const GraphSchema& schema, std::initializer_list<TypeId> kinds) {
  std::vector<const ElementTable*> tables;
  for (const TypeId kind : kinds) {
    for (const TableId id : schema.all_tables(kind)) {
      const ElementTable& table = schema.table(kind, id);
      if (schema.closed || table.live_rows() != 0) tables.push_back(&table);
    }
  }
  return tables;
}

Table one_column(const std::set<std::string>& names) {
  Table rows;
  for (const std::string& name : names) rows.push_back({Value(name)});
  return rows;
}

Value as_list(const std::vector<std::string>& names) { return Value(List(names.begin(), names.end())); }

Table labels_of(const GraphSchema& schema, TypeId kind) {
  std::set<std::string> labels;
  for (const ElementTable* table : tables_in_use(schema, {kind})) {
    labels.insert(table->labels.begin(), table->labels.end());
    for (const PropertyColumn& column : table->columns) {
      if (column.is_label) labels.insert(column.name);
    }
  }
  return one_column(labels);
}

Table node_labels(const GraphSchema& schema, std::span<const Value> /*arguments*/) {
  return labels_of(schema, TypeId::Node);
}

Table edge_labels(const GraphSchema& schema, std::span<const Value> /*arguments*/) {
  return labels_of(schema, TypeId::Edge);
}

/// The types of each property of the tables whose elements may have `label`, or of all if it is null.
std::map<std::string, Type> property_types(const GraphSchema& schema, const Value& label) {
  std::map<std::string, Type> types;
  for (const ElementTable* table : tables_in_use(schema, {TypeId::Node, TypeId::Edge})) {
    if (!label.is_null() && !table->has_label(label.as<std::string>()) &&
        !table->find_label_column(label.as<std::string>())) {
      continue;
    }
    for (const PropertyColumn& column : table->columns) {
      if (column.is_label) continue;
      const auto [known, added] = types.emplace(column.name, column.type);
      if (!added && known->second != column.type) known->second = common_type(known->second, column.type);
    }
  }
  return types;
}

Table property_names(const GraphSchema& schema, std::span<const Value> /*arguments*/) {
  Table rows;
  for (const auto& [name, type] : property_types(schema, {})) rows.push_back({Value(name)});
  return rows;
}

Table properties(const GraphSchema& schema, std::span<const Value> arguments) {
  Table rows;
  for (const auto& [name, type] : property_types(schema, arguments[0])) {
    rows.push_back({Value(name), Value(type.to_string())});
  }
  return rows;
}

Table tables(const GraphSchema& schema, std::span<const Value> /*arguments*/) {
  Table rows;
  const auto add = [&](std::string kind, const ElementTable& table, Row count, Value source, Value destination) {
    if (!schema.closed && count == 0) return;
    rows.push_back({Value(std::move(kind)), as_list(table.labels), std::move(source), std::move(destination),
                    Value(std::int64_t{count})});
  };
  for (const TableId id : schema.all_tables(TypeId::Node)) {
    add("node", schema.nodes[id], count_elements(schema, TypeId::Node, id), {}, {});
  }
  for (const TableId id : schema.all_tables(TypeId::Edge)) {
    const EdgeTable& table = schema.edges[id];
    add(table.undirected ? "undirected edge" : "edge", table, count_elements(schema, TypeId::Edge, id),
        as_list(schema.nodes[table.source].labels), as_list(schema.nodes[table.destination].labels));
  }
  return rows;
}

Table indexes(const GraphSchema& schema, std::span<const Value> /*arguments*/) {
  Table rows;
  for (const IndexDefinition& index : schema.indexes) {
    rows.push_back({Value(index.name), Value(std::string(index.kind == TypeId::Node ? "node" : "edge")),
                    Value(index.label), as_list(index.properties), Value(index.unique)});
  }
  return rows;
}

}  // namespace

Procedure make_listing(std::string name, std::string description, Listing list, std::vector<Field> results,
                       std::vector<Procedure::Parameter> parameters) {
  return {.name = std::move(name),
          .description = std::move(description),
          .parameters = std::move(parameters),
          .results = std::move(results),
          .open = [list = std::move(list)](const Procedure& procedure, Execution& execution) {
            return std::make_unique<ListingRun>(procedure, execution, list);
          }};
}

void add_schema_procedures(std::vector<Procedure>& procedures) {
  const auto add = [&](const char* name, const char* description, Listing list, std::vector<Field> results,
                       std::vector<Procedure::Parameter> parameters = {}) {
    procedures.push_back(make_listing(name, description, std::move(list), std::move(results), std::move(parameters)));
  };
  const Type text = TypeId::String;
  const Type texts = Type::list(text);
  add("db.labels", "The labels of nodes.", node_labels, {{"label", text}});
  add("db.edge_labels", "The labels of edges.", edge_labels, {{"label", text}});
  add("db.property_names", "The names of all properties.", property_names, {{"name", text}});
  add("db.properties", "The properties of the nodes and edges with a label, or of all.", properties,
      {{"name", text}, {"type", text}}, {{.name = "label", .type = text, .otherwise = Value()}});
  add("db.tables", "The tables of nodes and edges, and their sizes.", tables,
      {{"kind", text}, {"labels", texts}, {"source", texts}, {"destination", texts}, {"rows", TypeId::Int64}});
  add("db.indexes", "The secondary indexes.", indexes,
      {{"name", text}, {"kind", text}, {"label", text}, {"properties", texts}, {"is_unique", TypeId::Bool}});
}

}  // namespace sheaf

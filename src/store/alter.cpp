#include "store/alter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "graph/indexes.h"
#include "store/catalog.h"
#include "store/column_writer.h"
#include "store/secondary_index.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using Labels = std::vector<std::string>;

std::string show_labels(const Labels& labels) {
  return fmt::format("{}{}", labels.empty() ? "" : ":", fmt::join(labels, "&"));
}

std::string show(const alter::Tables& tables) {
  const bool nodes = tables.kind == TypeId::Node;
  if (!tables.exact) return fmt::format("{} {}", nodes ? "NODE" : "EDGE", fmt::join(tables.labels, "&"));
  if (nodes) return fmt::format("({})", show_labels(tables.labels));
  return fmt::format("({}){}[{}]{}({})", show_labels(tables.source), tables.undirected ? "~" : "-",
                     show_labels(tables.labels), tables.undirected ? "~" : "->", show_labels(tables.destination));
}

/// What names just this table.
alter::Tables naming(const GraphSchema& schema, TypeId kind, TableId table) {
  alter::Tables name{.kind = kind, .labels = schema.table(kind, table).labels, .exact = true};
  if (kind == TypeId::Edge) {
    name.undirected = schema.edges[table].undirected;
    name.source = schema.nodes[schema.edges[table].source].labels;
    name.destination = schema.nodes[schema.edges[table].destination].labels;
  }
  return name;
}

TableSet select(const GraphSchema& schema, const alter::Tables& wanted) {
  TableSet tables = schema.all_tables(wanted.kind);
  std::erase_if(tables, [&](TableId table) {
    const alter::Tables own = naming(schema, wanted.kind, table);
    if (!wanted.exact) return !std::ranges::includes(own.labels, wanted.labels);
    const bool along = own.source == wanted.source && own.destination == wanted.destination;
    const bool against = own.undirected && own.source == wanted.destination && own.destination == wanted.source;
    return own.labels != wanted.labels || own.undirected != wanted.undirected || !(along || against);
  });
  return tables;
}

void add_column(TableChange& change, const PropertyType& property) {
  change.columns.push_back({.definition = {.name = property.name,
                                           .type = property.type,
                                           .not_null = property.not_null,
                                           .default_value = property.default_value}});
}

/// Removes tables, and moves the later ones up.
template <class Table>
void erase_tables(std::vector<Table>& tables, const TableSet& dropped) {
  for (const TableId table : dropped | std::views::reverse) tables.erase(tables.begin() + table);
}

template <class ElementType>
void keep_key_labels(const std::vector<ElementType>& before, std::vector<ElementType>& after) {
  for (ElementType& type : after) {
    const auto old = std::ranges::find(before, type.labels, &ElementType::labels);
    if (old != before.end()) type.key_labels = old->key_labels;
  }
}

/// Takes one step. What changes only definitions goes through the writer, and so into the log. What builds an index,
/// fills a column or renumbers tables rewrites the graph's stored form instead.
class Alteration {
 public:
  Alteration(VersionWriter& graph, const alter::Step& step, const std::string& directory, const LoadContext& load)
      : graph_(graph), step_(step), directory_(directory), load_(load) {
    if (!step.tables) return;
    kind_ = step.tables->kind;
    tables_ = select(schema(), *step.tables);
    if (!tables_.empty()) return;
    std::vector<std::string> known;
    for (const TableId id : schema().all_tables(kind_)) {
      known.push_back(step.tables->exact ? name_of(id) : show({.kind = kind_, .labels = table(id).labels}));
    }
    throw Error(status::invalid_reference, fmt::format("there is no {} {}", noun(), show(*step.tables)), std::nullopt,
                suggest_nearest(show(*step.tables), known));
  }

  void operator()(const alter::AddTypes& add) {
    std::vector<TableId> node_ids;
    for (const NodeType& node : add.types.nodes) {
      const auto is_end = [self = node_ids.size()](const EdgeType& edge) {
        return edge.source == self || edge.destination == self;
      };
      const alter::Tables name{.labels = node.labels, .exact = true};
      const TableSet existing = select(schema(), name);
      if (!existing.empty() && node.properties.empty() && std::ranges::any_of(add.types.edges, is_end)) {
        node_ids.push_back(existing[0]);
        continue;
      }
      TableChange change = new_table(name, node.properties);
      for (const std::string& key : node.primary_key) {
        change.key.push_back(std::ranges::find(node.properties, key, &PropertyType::name) - node.properties.begin());
      }
      node_ids.push_back(change.table);
      graph_.change_table(change);
    }
    for (const EdgeType& edge : add.types.edges) {
      TableChange change = new_table({.kind = TypeId::Edge,
                                      .labels = edge.labels,
                                      .exact = true,
                                      .source = add.types.nodes[edge.source].labels,
                                      .destination = add.types.nodes[edge.destination].labels,
                                      .undirected = edge.undirected},
                                     edge.properties);
      change.source = node_ids[edge.source];
      change.destination = node_ids[edge.destination];
      change.undirected = edge.undirected;
      if (edge.undirected && change.source > change.destination) std::swap(change.source, change.destination);
      graph_.change_table(change);
    }
  }

  void operator()(const alter::DropTypes& drop) {
    const TableSet nodes = kind_ == TypeId::Node ? tables_ : TableSet();
    TableSet edges = kind_ == TypeId::Edge ? tables_ : TableSet();
    for (const TableId id : schema().all_tables(TypeId::Edge)) {
      if (contains(nodes, schema().edges[id].source) || contains(nodes, schema().edges[id].destination)) {
        if (!drop.cascade) refuse_drop(fmt::format("{} depends on it", show(naming(schema(), TypeId::Edge, id))));
        edges.push_back(id);
      }
    }
    for (const TableId id : drop.cascade ? TableSet() : tables_) {
      if (graph_.snapshot()->schema().table(kind_, id).live_rows() != 0) refuse_drop(name_of(id) + " is not empty");
    }
    rewrite([&](GraphData& data) {
      erase_tables(data.schema.nodes, nodes);
      erase_tables(data.nodes, nodes);
      erase_tables(data.schema.edges, edges);
      erase_tables(data.edges, edges);
      for (EdgeTable& edge : data.schema.edges) {
        for (TableId* end : {&edge.source, &edge.destination}) {
          *end -= static_cast<TableId>(std::ranges::lower_bound(nodes, *end) - nodes.begin());
        }
      }
    });
  }

  void operator()(const alter::AddProperty& add) {
    const PropertyType& property = add.property;
    if (add.if_not_exists) std::erase_if(tables_, [&](TableId id) { return has(id, property.name); });
    for (const TableId id : tables_) require_free(id, property.name);
    const bool has_rows =
        std::ranges::any_of(tables_, [&](TableId id) { return graph_.snapshot()->row_limit(kind_, id) != 0; });
    if (property.default_value.is_null() || !has_rows) {
      return change_tables([&](TableChange& change) { add_column(change, property); });
    }
    rewrite([&](GraphData& data) {
      for (const TableId id : tables_) add_filled_column(data, id, property);
    });
  }

  void operator()(const alter::DropProperty& drop) {
    keep_tables_with(drop.name, !drop.if_exists);
    if (const std::vector<std::size_t> users = indexes_using(drop.name); !users.empty()) {
      refuse_for_index(drop.name, schema().indexes[users[0]]);
    }
    change_tables([&](TableChange& change) {
      const ColumnId dropped = column_of(change.table, drop.name);
      refuse_if_key(change, dropped);
      change.columns.erase(change.columns.begin() + dropped);
      const auto renumber = [dropped](std::vector<ColumnId>& columns) {
        for (ColumnId& column : columns) column -= column > dropped ? 1 : 0;
      };
      renumber(change.key);
      for (IndexDescription& index : change.indexes) renumber(index.columns);
    });
  }

  void operator()(const alter::RenameProperty& rename) {
    keep_tables_with(rename.name, true);
    for (const TableId id : tables_) require_free(id, rename.new_name);
    const std::vector<std::size_t> users = indexes_using(rename.name);
    if (users.empty()) {
      return change_tables([&](TableChange& change) {
        change.columns[column_of(change.table, rename.name)].definition.name = rename.new_name;
      });
    }
    for (const std::size_t user : users) {
      const IndexDefinition& index = schema().indexes[user];
      if (reaches_other_tables(index, rename.name) || std::ranges::contains(index.properties, rename.new_name)) {
        refuse_for_index(rename.name, index);
      }
    }
    rewrite([&](GraphData& data) {
      for (const std::size_t user : users)
        std::ranges::replace(data.schema.indexes[user].properties, rename.name, rename.new_name);
      for (const TableId id : tables_) {
        ElementTable& own = data.schema.table(kind_, id);
        own.columns[*own.find_column(rename.name)].name = rename.new_name;
      }
    });
  }

  void operator()(const alter::SetNotNull& set) {
    change_tables([&](TableChange& change) {
      const ColumnId column = column_of(change.table, set.name);
      if (!set.not_null) refuse_if_key(change, column);
      change.columns[column].definition.not_null = set.not_null;
    });
  }

  void operator()(const alter::SetDefault& set) {
    change_tables([&](TableChange& change) {
      PropertyColumn& column = change.columns[column_of(change.table, set.name)].definition;
      if (!schema().closed && column.type.id() == TypeId::Null) column.type = set.value.type();
      column.default_value = alter::fit_default(set.value, set.name, column.type, step_.span);
    });
  }

  void operator()(const alter::SetKey& set) {
    if (kind_ == TypeId::Edge) {
      throw Error(status::not_supported, "edges have no primary key", std::nullopt, "use CREATE UNIQUE INDEX");
    }
    if (set.properties.empty() &&
        std::ranges::all_of(tables_, [&](TableId id) { return schema().nodes[id].key.empty(); })) {
      throw Error(status::semantic_error, fmt::format("{} has no primary key", show(*step_.tables)));
    }
    change_tables([&](TableChange& change) {
      if (!set.replace && !change.key.empty()) {
        throw Error(status::semantic_error, fmt::format("{} has a primary key already", name_of(change.table)),
                    std::nullopt, "to change it, write SET PRIMARY KEY");
      }
      change.key.clear();
      for (const std::string& name : set.properties) {
        PropertyColumn& column = change.columns[change.key.emplace_back(column_of(change.table, name))].definition;
        if (!can_be_key(column.type)) {
          throw Error(status::semantic_error,
                      fmt::format("the key '{}' must have a scalar type, not {}", name, column.type.to_string()));
        }
        column.not_null |= schema().closed;  // As in CREATE GRAPH.
      }
    });
  }

  void operator()(const alter::CreateIndex& create) {
    IndexDefinition index = create.index;
    settle_kind(index);
    const std::vector<IndexDefinition>& known = schema().indexes;
    const bool named = !index.name.empty();
    const auto same = std::ranges::find_if(known, [&](const IndexDefinition& other) {
      if (named) return other.name == index.name;
      return (other.kind == index.kind || other.kind == TypeId::Any) && other.label == index.label &&
             other.properties == index.properties && other.unique == index.unique;
    });
    if (same != known.end()) {
      if (create.if_not_exists) return;
      throw Error(status::semantic_error,
                  fmt::format("there is already an index '{}' on {}", same->name, describe(*same)), std::nullopt,
                  "add IF NOT EXISTS to keep it");
    }
    const std::string stem = fmt::format("{}_{}", index.label, fmt::join(index.properties, "_"));
    for (int number = 1; index.name.empty() || std::ranges::contains(known, index.name, &IndexDefinition::name);
         ++number) {
      index.name = number == 1 ? stem : fmt::format("{}_{}", stem, number);
    }
    rewrite([&](GraphData& data) { data.schema.indexes.push_back(index); });
  }

  void operator()(const alter::DropIndex& drop) {
    std::vector<std::string> names;
    for (const IndexDefinition& index : schema().indexes) names.push_back(index.name);
    if (const auto found = std::ranges::find(names, drop.name); found != names.end()) {
      rewrite(
          [&](GraphData& data) { data.schema.indexes.erase(data.schema.indexes.begin() + (found - names.begin())); });
    } else if (!drop.if_exists) {
      throw Error(status::invalid_reference, fmt::format("there is no index '{}'", drop.name), std::nullopt,
                  suggest_nearest(drop.name, names));
    }
  }

 private:
  [[nodiscard]] const GraphSchema& schema() const { return graph_.definitions(); }
  [[nodiscard]] const ElementTable& table(TableId id) const { return schema().table(kind_, id); }
  [[nodiscard]] std::string name_of(TableId id) const { return show(naming(schema(), kind_, id)); }
  [[nodiscard]] std::string_view noun() const { return schema().closed ? "type" : "table"; }
  [[nodiscard]] bool has(TableId id, const std::string& property) const {
    return table(id).find_column(property).has_value();
  }

  [[nodiscard]] ColumnId column_of(TableId id, const std::string& property) const {
    if (const std::optional<ColumnId> column = table(id).find_column(property)) return *column;
    std::vector<std::string> names;
    for (const PropertyColumn& column : table(id).columns) {
      if (!column.is_label) names.push_back(column.name);
    }
    throw Error(status::invalid_reference, fmt::format("{} has no property '{}'", name_of(id), property), std::nullopt,
                suggest_nearest(property, names));
  }

  void require_free(TableId id, const std::string& property) const {
    if (!has(id, property)) return;
    throw Error(status::semantic_error, fmt::format("{} has a property '{}' already", name_of(id), property));
  }

  void keep_tables_with(const std::string& property, bool some_must) {
    const TableId first = tables_[0];
    std::erase_if(tables_, [&](TableId id) { return !has(id, property); });
    if (some_must && tables_.empty()) std::ignore = column_of(first, property);
  }

  /// Places in the graph's indexes.
  [[nodiscard]] std::vector<std::size_t> indexes_using(const std::string& property) const {
    std::vector<std::size_t> users;
    for (std::size_t place = 0; place < schema().indexes.size(); ++place) {
      const IndexDefinition& index = schema().indexes[place];
      if (std::ranges::contains(index.properties, property) &&
          std::ranges::any_of(tables_, [&](TableId id) { return concerns(index, kind_, table(id)); })) {
        users.push_back(place);
      }
    }
    return users;
  }

  [[nodiscard]] bool reaches_other_tables(const IndexDefinition& index, const std::string& property) const {
    return std::ranges::any_of(std::array{TypeId::Node, TypeId::Edge}, [&](TypeId kind) {
      return std::ranges::any_of(schema().all_tables(kind), [&](TableId id) {
        const ElementTable& other = schema().table(kind, id);
        return (kind != kind_ || !contains(tables_, id)) && concerns(index, kind, other) && other.find_column(property);
      });
    });
  }

  [[noreturn]] static void refuse_for_index(const std::string& property, const IndexDefinition& index) {
    throw Error(status::dependent_object,
                fmt::format("the index '{}' on {} depends on '{}'", index.name, describe(index), property),
                std::nullopt, "drop the index first");
  }

  void refuse_if_key(const TableChange& change, ColumnId column) const {
    if (!std::ranges::contains(change.key, column)) return;
    throw Error(
        status::dependent_object,
        fmt::format("'{}' is in the primary key of {}", change.columns[column].definition.name, name_of(change.table)),
        std::nullopt, "change or drop the key first");
  }

  [[noreturn]] void refuse_drop(const std::string& reason) const {
    throw Error(status::dependent_object, fmt::format("{} cannot be dropped: {}", show(*step_.tables), reason),
                std::nullopt, "CASCADE drops it with its elements and edges");
  }

  /// An index that names no kind takes the one that has its label, and stays for both if that does not decide.
  void settle_kind(IndexDefinition& index) const {
    std::vector<TypeId> kinds;
    std::vector<std::string> labels;
    bool is_covered = false;
    for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
      for (const TableId id : schema().all_tables(kind)) {
        const ElementTable& other = schema().table(kind, id);
        labels.append_range(other.labels);
        if (!concerns(index, kind, other)) continue;
        if (!std::ranges::contains(kinds, kind)) kinds.push_back(kind);
        is_covered |= !indexes_for({&index, 1}, kind, other).empty();
      }
    }
    if (kinds.size() == 1) index.kind = kinds[0];
    if (!schema().closed || is_covered) return;
    throw Error(status::invalid_reference, fmt::format("the graph's type has no {}", describe(index)), std::nullopt,
                kinds.empty() ? suggest_nearest(index.label, labels) : "DESCRIBE lists the properties");
  }

  [[nodiscard]] TableChange new_table(const alter::Tables& name, const std::vector<PropertyType>& properties) const {
    if (!select(schema(), name).empty()) {
      throw Error(status::semantic_error, fmt::format("there is already a {} {}", noun(), show(name)));
    }
    TableChange change{
        .kind = name.kind, .table = static_cast<TableId>(schema().all_tables(name.kind).size()), .labels = name.labels};
    for (const PropertyType& property : properties) add_column(change, property);
    return change;
  }

  void add_filled_column(GraphData& data, TableId id, const PropertyType& property) const {
    ElementTable& own = data.schema.table(kind_, id);
    ColumnParts parts(property.type);
    VectorBuilder value(property.type);
    value.append(property.default_value);
    const VectorPtr single = value.finish();
    while (const std::size_t missing = own.rows - parts.rows()) {
      parts.add(make_constant(single, static_cast<Row>(std::min(missing, rows_per_range))));
    }
    SegmentWriter segment(directory_, load_.work);
    WrittenColumn written = write_column(parts, nullptr, segment, load_);
    segment.finish();
    data.table(kind_, id).columns.push_back(std::move(written.column));
    own.columns.push_back({.name = property.name,
                           .type = property.type,
                           .statistics = std::move(written.statistics),
                           .not_null = property.not_null,
                           .default_value = property.default_value});
  }

  void change_tables(const std::function<void(TableChange&)>& edit) {
    for (const TableId id : tables_) {
      TableChange change = TableChange::of(schema(), kind_, id);
      edit(change);
      graph_.change_table(change);
    }
  }

  void rewrite(const std::function<void(GraphData&)>& edit) {
    GraphData data = fold(*graph_.version(), directory_, load_.work)->data();
    edit(data);
    complete_indexes(data, directory_, load_);
    data.stamp = random_file_id();
    graph_.continue_from(std::make_shared<StoredGraph>(std::move(data)));
  }

  VersionWriter& graph_;
  const alter::Step& step_;
  const std::string& directory_;
  const LoadContext& load_;
  TypeId kind_ = TypeId::Node;
  TableSet tables_;
};

}  // namespace

void alter_graph(VersionWriter& graph, std::span<const alter::Step> steps, const std::string& directory,
                 const WorkContext& work) {
  Scratch scratch(directory);
  const LoadContext load{.work = work, .scratch = scratch};
  for (const alter::Step& step : steps) {
    try {
      std::visit(Alteration(graph, step, directory, load), step.action);
    } catch (const Error& error) {
      throw Error(error.gqlstatus(), error.message(), step.span, error.hint());
    }
  }
}

GraphType alter_graph_type(const GraphType& type, std::span<const alter::Step> steps, const WorkContext& work) {
  // A type changes as an empty graph of that type does.
  const auto graph = VersionWriter::create(GraphVersion::of(empty_graph(&type)), work);
  alter_graph(*graph, steps, "", work);
  GraphType altered = type_of(graph->definitions());
  keep_key_labels(type.nodes, altered.nodes);
  keep_key_labels(type.edges, altered.edges);
  return altered;
}

}  // namespace sheaf
